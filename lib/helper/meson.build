lib_sources += files('sandbox.c')
