cli_sources += files(
  'export.c',
  'live.c',
  'report.c',
  'selection.c',
  'table.c',
  'terminal.c',
  'top.c',
)
