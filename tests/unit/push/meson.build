unit_tests += files('test-push-backlog.c', 'test-push-input.c', 'test-push-labels.c', 'test-push-prometheus.c')
