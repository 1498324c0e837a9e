lib_sources += files(
  'build.c',
  'codes.c',
  'layouts.c',
  'lines.c',
  'notes.c',
  'python.c',
  'registry.c',
  'tracker.c',
  'weave.c',
)
