lib_sources += files('cgroup-labels.c', 'runtimes.c')
subdir('jit')
subdir('python')
