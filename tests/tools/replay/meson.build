replay_wrapped = [
  'bpf_assembler_take',
  'capture_drain',
  'capture_drain_tasks',
  'capture_new',
  'capture_pressure_fd',
  'capture_task_fd',
  'perf_record_decode',
  'scans_tick',
]
executable(
  'replay-host',
  files('player.c', 'replay-host.c', 'tape.c'),
  dependencies: lib,
  link_args: '-Wl,--wrap=' + ',--wrap='.join(replay_wrapped),
)
