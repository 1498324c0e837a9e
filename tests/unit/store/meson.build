unit_tests += files('test-listing.c', 'test-retention.c', 'test-summary.c', 'test-writer.c')
