bash_directory = get_option('datadir') / 'bash-completion/completions'
install_data('bash/profctl', install_dir: bash_directory)
install_symlink('profd', pointing_to: 'profctl', install_dir: bash_directory)

install_data('zsh/_profctl', 'zsh/_profd', install_dir: get_option('datadir') / 'zsh/site-functions')
