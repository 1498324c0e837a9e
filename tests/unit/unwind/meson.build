unit_tests += files('test-unwind.c')
