apiVersion: v1
kind: Service
metadata:
  {{- include "pulsarscope.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  # Each gateway has a history of its own.
  sessionAffinity: ClientIP
  selector:
    {{- include "pulsarscope.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
