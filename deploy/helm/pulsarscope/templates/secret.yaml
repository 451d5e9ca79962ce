{{- with include "pulsarscope.made" . | fromJson }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "pulsarscope.metadata" $ | nindent 2 }}
data:
  {{- range $key, $value := . }}
  {{ $key }}: {{ b64enc $value | quote }}
  {{- end }}
{{- end }}
