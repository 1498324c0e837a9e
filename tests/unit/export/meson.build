unit_tests += files('test-export-formats.c', 'test-stack-table.c')
