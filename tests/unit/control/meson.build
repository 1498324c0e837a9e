unit_tests += files('test-varlink.c')
