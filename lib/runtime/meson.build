lib_sources += files('cgroup-labels.c')
