unit_tests += files('test-budget.c')
