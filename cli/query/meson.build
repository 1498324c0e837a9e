cli_sources += files(
  'diff.c',
  'export.c',
  'live.c',
  'report.c',
  'selection.c',
  'table.c',
  'terminal.c',
  'timeline.c',
  'top.c',
)
