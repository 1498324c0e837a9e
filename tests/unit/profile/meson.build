unit_tests += files('test-pprof.c', 'test-profile.c')
