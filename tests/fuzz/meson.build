fuzz_targets = {
  'config': [],
  'folded': [],
  'gopclntab': [],
  'helper-replies': ['helpers_call', 'helpers_cancel', 'helpers_close_handle', 'helpers_know_handle',
                     'helpers_new_handle', 'capture_excludes'],
  'jitdump': [],
  'perf-map': [],
  'pprof': [],
  'proc': [],
  'python': [],
  'ring-records': [],
  'times': [],
  'varlink': [],
}

replay = static_library('replay', 'replay.c', dependencies: lib)

# Each target lists the functions that it stands in for.
foreach name, wrapped : fuzz_targets
  source = 'fuzz-@0@.c'.format(name)
  link_args = []
  foreach function : wrapped
    link_args += '-Wl,--wrap=' + function
  endforeach

  executable('replay-' + name, source, link_whole: replay, link_args: link_args, dependencies: lib)

  # scripts/fuzz sets such a build up.
  if '-fsanitize=fuzzer-no-link' in get_option('c_args')
    executable('fuzz-' + name, source, 'libfuzzer.c', link_args: [link_args, '-fsanitize=fuzzer'], dependencies: lib)
  endif
endforeach
