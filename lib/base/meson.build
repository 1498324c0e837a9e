lib_sources += files(
  'buffer.c',
  'error.c',
  'hash.c',
  'io.c',
  'log.c',
  'map.c',
  'parse.c',
  'vector.c',
)
