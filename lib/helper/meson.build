lib_sources += files(
  'child.c',
  'descriptors.c',
  'helper.c',
  'helpers.c',
  'opener-files.c',
  'opener-kernel.c',
  'opener-processes.c',
  'reader.c',
  'sandbox.c',
  'target-files.c',
)
