unit_tests += files('test-rules.c')
