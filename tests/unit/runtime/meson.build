unit_tests += files('test-cgroup-labels.c')
unit_tests += files('test-jit-table.c', 'test-jitdump.c', 'test-perf-map.c')
