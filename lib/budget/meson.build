lib_sources += files('budget.c')
