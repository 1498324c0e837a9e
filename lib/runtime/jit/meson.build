lib_sources += files(
  'batch.c',
  'file.c',
  'jit.c',
  'jitdump.c',
  'late.c',
  'log.c',
  'open.c',
  'perf-map.c',
  'process.c',
  'source.c',
  'table.c',
)
