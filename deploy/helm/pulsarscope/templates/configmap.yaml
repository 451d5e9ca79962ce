apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "pulsarscope.metadata" . | nindent 2 }}
data:
  pulsarscope.toml: |
    {{- include "pulsarscope.config" . | nindent 4 }}
  {{- if dig "files" "pulsar-token" "optional" false (include "pulsarscope.pulsar" . | fromJson) }}
  # The Secret's token takes its place. A Pulsar that has no such Secret asks for none, and ignores this.
  pulsar-token: none
  {{- end }}
