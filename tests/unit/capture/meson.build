unit_tests += files('test-host-facts.c', 'test-rings.c')
