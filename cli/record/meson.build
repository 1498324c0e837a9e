cli_sources += files('command.c', 'record-options.c', 'record.c', 'recording.c')
