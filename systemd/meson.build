unit_directory = 'lib/systemd/system'
program_directories = {
  'bindir': get_option('prefix') / get_option('bindir'),
  'sbindir': get_option('prefix') / get_option('sbindir'),
}

foreach unit : ['profd.service', 'profd-push.service']
  configure_file(input: unit + '.in', output: unit, configuration: program_directories, install_dir: unit_directory)
endforeach

install_data('profd.socket', install_dir: unit_directory)
install_data('profd.sysusers', rename: 'profd.conf', install_dir: 'lib/sysusers.d')
