executable('dump-object', 'dump-object.c', dependencies: lib)
executable('generate-store', 'generate-store.c', dependencies: lib)
executable('compare-unwinders', 'compare-unwinders.c', dependencies: lib)
subdir('replay')
