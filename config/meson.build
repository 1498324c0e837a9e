# profd reads /etc/profd whatever the prefix, so under another one the file is only an example.
sysconfdir = get_option('prefix') / get_option('sysconfdir')
install_data('profd.conf', install_dir: sysconfdir == '/etc' ? '/etc/profd' : get_option('datadir') / 'doc/profd')
