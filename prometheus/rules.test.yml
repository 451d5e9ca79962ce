# For `promtool test rules`.
rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - series: pulsarscope_findings{instance="a",cluster="prod",code="stalled",severity="critical",known="false"}
        values: 2x10 stale
      - series: pulsarscope_findings{instance="b",cluster="prod",code="stalled",severity="critical",known="false"}
        values: 1x10 stale
      - series: pulsarscope_findings{instance="b",cluster="prod",code="stalled",severity="critical",known="true"}
        values: 1x10 stale
      - series: pulsarscope_findings_followed{instance="a",cluster="prod"}
        values: 1x10 stale
      - series: pulsarscope_history_failures_total{cluster="prod"}
        values: 0+1x30
      - series: pulsarscope_alertmanager_failures_total{cluster="prod"}
        values: 0+1x30
    alert_rule_test:
      - { alertname: PulsarFindings, eval_time: 2m }
      - alertname: PulsarFindings
        eval_time: 4m
        exp_alerts:
          - exp_labels: { cluster: prod, code: stalled, severity: critical }
            exp_annotations:
              summary: 2 of stalled in prod
              description: The console's Overview has each one's subject, evidence and next step.
      - { alertname: PulsarFindings, eval_time: 12m }
      - { alertname: PulsarscopeNotLooking, eval_time: 15m }
      - alertname: PulsarscopeNotLooking
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: No gateway is looking for problems
              description: It is down, cannot be scraped, or runs with --no-history and no [alertmanager] table.
      - alertname: PulsarscopeAlertsNotSent
        eval_time: 20m
        exp_alerts:
          - exp_labels: { cluster: prod, severity: warning }
            exp_annotations:
              summary: The gateway's alerts for prod are not getting through
              description: The console's Overview says why.
      - alertname: PulsarscopeHistoryNotSaved
        eval_time: 20m
        exp_alerts:
          - exp_labels: { cluster: prod, severity: warning }
            exp_annotations:
              summary: The history of prod is not being saved
              description: The console's Overview says why.
