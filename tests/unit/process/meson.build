unit_tests += files('test-interleavings.c', 'test-model.c', 'test-space.c')
