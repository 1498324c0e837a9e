unit_tests += files('test-config.c')
