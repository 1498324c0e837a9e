cli_sources += files('common.c', 'list.c', 'reload.c', 'snapshot.c', 'status-text.c', 'status.c')
