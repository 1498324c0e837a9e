lib_sources += files('settings.c')
