lib_sources += files('batch.c', 'file.c', 'jitdump.c', 'log.c', 'perf-map.c', 'table.c')
