lib_sources += files('client.c', 'varlink.c')
