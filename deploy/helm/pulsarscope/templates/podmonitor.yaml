{{- with .Values.podMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "pulsarscope.metadata" $ | nindent 2 }}
    {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "pulsarscope.selector" $ | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: {{ quote .interval }}
      # The rules go by the gateway's own label `cluster`.
      honorLabels: true
      {{- if include "pulsarscope.hasSignIn" $ }}
      authorization:
        credentials: {{ default (dict "name" (include "pulsarscope.name" $) "key" "metrics-token") .token | toJson }}
      {{- end }}
{{- end }}
{{- end }}
