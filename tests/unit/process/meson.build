unit_tests += files('test-interleavings.c')
