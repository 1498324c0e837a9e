lib_sources += files('stack.c')
