{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "pulsarscope.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    {{- range (.Files.Get "rules.yml" | fromYaml).groups }}
    - name: {{ quote .name }}
      rules:
        {{- range .rules }}
        {{- /* A gateway that knows an Alertmanager sends these itself. */}}
        {{- if not (and $.Values.config.alertmanager (eq (toString .alert) "PulsarFindings")) }}
        {{- list . | toYaml | nindent 8 }}
        {{- end }}
        {{- end }}
    {{- end }}
{{- end }}
