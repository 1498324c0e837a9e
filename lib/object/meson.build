lib_sources += files(
  'canvas.c',
  'cfi-rules.c',
  'cfi-step.c',
  'cfi.c',
  'chunk.c',
  'elf-file.c',
  'kallsyms.c',
  'object.c',
  'symbols.c',
)
lib_dependencies += dependency('libunwind-generic')
