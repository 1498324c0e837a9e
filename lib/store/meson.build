lib_sources += files('listing.c', 'name.c')
