unit_tests += files('test-timestamp.c')
