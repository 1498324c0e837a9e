executable('dump-object', 'dump-object.c', dependencies: lib)
