cli_sources += files('doctor.c', 'findings.c', 'host.c', 'programs.c', 'self-test.c', 'service.c')
