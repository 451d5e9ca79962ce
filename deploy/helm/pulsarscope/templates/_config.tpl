{{/* Where browsers find the console, if that is known. */}}
{{- define "pulsarscope.url" -}}
{{- $ingress := .Values.ingress -}}
{{- $url := "" -}}
{{- if $ingress.enabled -}}
  {{- $host := required "An Ingress needs ingress.host." $ingress.host -}}
  {{- $url = printf "%s://%s%s" (ternary "http" "https" (empty $ingress.tlsSecret)) $host $ingress.path -}}
{{- end -}}
{{- dig "gateway" "public-url" $url .Values.config -}}
{{- end -}}

{{- define "pulsarscope.config" -}}
{{- $pulsar := include "pulsarscope.pulsar" . | fromJson -}}
{{- $made := include "pulsarscope.made" . | fromJson -}}
{{/* A full volume would stop every change. The delay lets the Service drop a pod before it stops. */}}
{{- $gateway := dict "audit-log" "/var/lib/pulsarscope/audit.jsonl" "audit-rotate-megabytes" 100 "audit-keep-files" 5 "stop-delay-seconds" 5 -}}
{{- with include "pulsarscope.url" . }}{{ $_ := set $gateway "public-url" . }}{{ end -}}
{{- if include "pulsarscope.hasSignIn" . }}{{ $_ := set $gateway "secret-file" "cookie-secret" }}{{ end -}}
{{- $config := dict "version" 1 "default-cluster" $pulsar.name "clusters" (dict $pulsar.name $pulsar.table) "gateway" $gateway "history" (dict "folder" "/var/lib/pulsarscope") -}}
{{- $config = mergeOverwrite $config (deepCopy .Values.config) -}}
{{- range $key, $token := dict "admin-token" (dict "name" "admin" "role" "admin" "messages" true) "metrics-token" (dict "name" "prometheus" "role" "viewer") -}}
  {{- with get $made $key -}}
    {{- $_ := set $config "tokens" (append (default list $config.tokens) (set $token "sha256" (sha256sum .))) -}}
  {{- end -}}
{{- end -}}
{{/* Helm reads a file's numbers as fractions, and the configuration has only whole ones. */}}
{{- $lines := list -}}
{{- range $line := toToml $config | trim | splitList "\n" -}}
  {{- with regexFind " = [0-9.]+(\\.0|e\\+[0-9]+)$" $line -}}
    {{- $line = print (trimSuffix . $line) " = " (trimPrefix " = " . | float64 | int64) -}}
  {{- end -}}
  {{- $lines = append $lines $line -}}
{{- end -}}
{{- join "\n" $lines -}}
{{- end -}}
