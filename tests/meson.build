subdir('fuzz')
subdir('tools')
subdir('unit')
