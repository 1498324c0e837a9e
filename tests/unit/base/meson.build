unit_tests += files('test-containers.c', 'test-parse.c')
