cli_sources += files('push.c', 'stop.c', 'transport.c', 'uploader.c')
cli_dependencies += dependency('libcurl', version: '>= 7.80')

install_data('profd.rules.yml', install_dir: get_option('datadir') / 'doc/profd/examples')
