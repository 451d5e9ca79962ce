{{/* A StatefulSet's name goes into a label, with eleven more characters. */}}
{{- define "pulsarscope.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- ternary $name (print $name "-pulsarscope") (contains "pulsarscope" $name) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "pulsarscope.selector" -}}
app.kubernetes.io/name: pulsarscope
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end -}}

{{/* It ends with the labels, so that more can follow. */}}
{{- define "pulsarscope.metadata" -}}
name: {{ include "pulsarscope.name" . | quote }}
namespace: {{ quote .Release.Namespace }}
labels:
  {{- include "pulsarscope.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
  app.kubernetes.io/managed-by: {{ quote .Release.Service }}
{{- end -}}
