# For promtool test rules.
rule_files: [../../docs/alerts.yml]
tests:
  # A leak from minute 10 on, which comes near the limit at minute 30 and is killed at minute 40.
  - interval: 1m
    input_series:
      - {series: 'seep_leaks{recording="a.seep", program="a"}', values: 0x9 1x120}
      - {series: 'seep_recording_running{recording="a.seep", program="a"}', values: 1x39 0x90}
      - {series: 'seep_memory_limit_seconds_left{recording="a.seep", program="a"}', values: 90000x29 600x100}
      - {series: 'seep_recording_end_time_seconds{recording="a.seep", program="a"}', values: 0+60x39 2400x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 19m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 21m
        exp_samples: [{labels: '{alertname="SeepLeak"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 36m
        exp_samples: [{labels: '{alertname="SeepLeak"}', value: 1}, {labels: '{alertname="SeepLeakNearsLimit"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 41m
        exp_samples: [{labels: '{alertname="SeepEndedWithLeak"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 101m
        exp_samples: []

  # A cache that fills for days, at a rate that would reach the limit.
  - interval: 1m
    input_series:
      - {series: 'seep_leaks{recording="a.seep", program="a"}', values: 0x1500}
      - {series: 'seep_growing_sites{recording="a.seep", program="a"}', values: 1x1500}
      - {series: 'seep_recording_running{recording="a.seep", program="a"}', values: 1x1500}
      - {series: 'seep_memory_limit_seconds_left{recording="a.seep", program="a"}', values: 600x1500}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 23h
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1450m
        exp_samples: [{labels: '{alertname="SeepKeepsGrowing"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'seep_recordings_skipped{reason="unreadable"}', values: 1x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 29m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 31m
        exp_samples: [{labels: '{alertname="SeepCannotRead"}', value: 1}]
