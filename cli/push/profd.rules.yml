# Example alerts on the output of `profctl status --format prometheus`. Adjust the thresholds to your hosts.
groups:
  - name: profd
    rules:
      - alert: ProfdDown
        expr: profd_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: profd is not recording.
          description: See `systemctl status profd` and `profctl doctor`.

      - alert: ProfdMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?profd.prom"} > 600
        labels: {severity: warning}
        annotations:
          summary: The file of profd's metrics is no longer updated, so the other alerts are blind.

      - alert: ProfdLosingSamples
        expr: rate(profd_losses_total[10m]) / ignoring (reason) group_left rate(profd_samples_taken_total[10m]) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "profd loses {{ $value | humanizePercentage }} of its samples: {{ $labels.reason }}."

      - alert: ProfdStacksIncomplete
        expr: >
          rate(profd_samples_complete_total[30m]) / rate(profd_samples_settled_total[30m]) < 0.9
          and rate(profd_samples_settled_total[30m]) > 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Only {{ $value | humanizePercentage }} of stacks are complete.
          description: "`profctl top --by comm --focus '^\\[incomplete'` shows whose are not."

      - alert: ProfdRateReduced
        expr: profd_effective_frequency_hertz < profd_frequency_hertz
        for: 1h
        labels: {severity: info}
        annotations:
          summary: profd samples at only {{ $value }} Hz, to stay within its CPU budget.

      - alert: ProfdStoreNotWritable
        expr: profd_store_writable == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: profd cannot write to its store.
          description: "`profctl status` says why."

      # Fires while there is still time: Pyroscope rejects what is an hour old.
      - alert: ProfdUploadLagging
        expr: profd_push_lag_seconds > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Profiles have waited {{ $value | humanizeDuration }} for Pyroscope.
          description: See `journalctl -u profd-push`.

      - alert: ProfdUploadDropping
        expr: increase(profd_push_rejected_profiles_total[30m]) > 0 or increase(profd_push_skipped_windows_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Some profiles will never reach Pyroscope.
          description: See `journalctl -u profd-push`.
