# Alerts from the gateway's /metrics, one for each cause. They name no topic, so that their labels stay few.
# With an [alertmanager] table the gateway sends one alert for each finding itself; then drop the first rule.
groups:
  - name: pulsarscope
    rules:
      - alert: PulsarFindings
        # Several gateways make one alert.
        expr: max by (cluster, code, severity) (sum without (known) (pulsarscope_findings)) > 0
        for: 3m
        annotations:
          summary: "{{ $value }} of {{ $labels.code }} in {{ $labels.cluster }}"
          description: The console's Overview has each one's subject, evidence and next step.
      - alert: PulsarscopeNotLooking
        expr: max by (cluster) (pulsarscope_findings_followed) == 0 or absent(pulsarscope_findings_followed)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: No gateway is looking for problems
          description: It is down, cannot be scraped, or runs with --no-history and no [alertmanager] table.
      - alert: PulsarscopeAlertsNotSent
        expr: increase(pulsarscope_alertmanager_failures_total[5m]) > 2
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The gateway's alerts for {{ $labels.cluster }} are not getting through
          description: The console's Overview says why.
      - alert: PulsarscopeHistoryNotSaved
        expr: increase(pulsarscope_history_failures_total[5m]) > 2
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The history of {{ $labels.cluster }} is not being saved
          description: The console's Overview says why.
