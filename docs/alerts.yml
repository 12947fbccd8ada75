# Prometheus rules for the metrics of `seep serve`. Add this file to rule_files.
groups:
  - name: seep
    rules:
      - alert: SeepLeakNearsLimit
        expr: seep_memory_limit_seconds_left < 6 * 3600 and seep_leaks > 0 and seep_recording_running == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.program }} leaks, and will reach its memory limit within six hours. Run seep report {{ $labels.recording }}."

      - alert: SeepLeak
        expr: seep_leaks > 0 and seep_recording_running == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.program }} leaks native memory. Run seep report {{ $labels.recording }}."

      # A service that is killed and restarted again and again never keeps the rules above firing.
      - alert: SeepEndedWithLeak
        expr: seep_leaks > 0 and seep_recording_running == 0 and time() - seep_recording_end_time_seconds < 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.program }} has ended with a leak. Run seep report {{ $labels.recording }}."

      # A cache that is filling grows too. Set this above the time that yours take to fill.
      - alert: SeepKeepsGrowing
        expr: seep_growing_sites > 0 and seep_recording_running == 1
        for: 24h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.program }} has kept growing for a day. Run seep report {{ $labels.recording }}."

      - alert: SeepCannotRead
        expr: seep_recordings_skipped{reason="unreadable"} > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "seep serve cannot read some recordings. Its log says why."
