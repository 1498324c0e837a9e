lib_sources += files(
  'timestamp-format.c',
  'timestamp-parse.c',
)
