{{/* How to reach Pulsar, as JSON: the cluster's `name`, its `table`, and the `files` that this names. */}}
{{- define "pulsarscope.pulsar" -}}
{{- $own := .Values.pulsar -}}
{{- $name := "default" -}}
{{- $table := dict -}}
{{- $files := dict -}}
{{- if $own.release -}}
  {{- $name = ternary $own.release (print $own.release "-pulsar") (contains "pulsar" $own.release) | trunc 63 | trimSuffix "-" -}}
  {{- $namespace := default .Release.Namespace $own.namespace -}}
  {{- $ports := dict -}}
  {{- range $part := list "broker" "bookie" -}}
    {{- range dig "spec" "ports" list (lookup "v1" "Service" $namespace (print $name "-" $part)) -}}
      {{- $_ := set $ports (print $part "-" .name) .port -}}
    {{- end -}}
  {{- end -}}
  {{/* The brokers' certificate has these two names. */}}
  {{- $host := ternary (print $name "-broker") (print $name "-broker." $namespace ".svc.cluster.local") (eq $namespace .Release.Namespace) -}}
  {{- if ternary (hasKey $ports "broker-https") $own.tls (eq (toString $own.tls) "auto") -}}
    {{- $_ := set $table "admin-url" (printf "https://%s:%v" $host (dig "broker-https" 8443 $ports)) -}}
    {{- $_ := set $files "pulsar-ca" (dict "name" (print $own.release "-ca-tls") "key" "ca.crt") -}}
  {{- else -}}
    {{- $_ := set $table "admin-url" (printf "http://%s:%v" $host (dig "broker-http" 8080 $ports)) -}}
  {{- end -}}
  {{- with get $ports "bookie-http" -}}
    {{- $_ := set $table "bookie-urls" (list (printf "http://{host}:%v" .)) -}}
  {{- end -}}
  {{- $token := dict "name" (print $own.release "-token-admin") "key" "TOKEN" -}}
  {{- if ne (toString $own.token) "auto" -}}
    {{- if $own.token }}{{ $_ := set $files "pulsar-token" $token }}{{ end -}}
  {{- else if or $own.settings.oauth2 $own.settings.user (hasKey $own.settings "certificate-file") -}}
    {{/* Those are credentials too. */}}
  {{- else if lookup "v1" "Secret" $namespace $token.name -}}
    {{- $_ := set $files "pulsar-token" $token -}}
  {{- else if not $ports -}}
    {{/* Pulsar cannot be seen from here, so the pod uses the Secret if there is one. */}}
    {{- $_ := set $files "pulsar-token" (set $token "optional" true) -}}
  {{- end -}}
{{- else if not $own.adminUrl -}}
  {{- fail "Name the release of Pulsar's chart with --set pulsar.release=NAME, or give pulsar.adminUrl." -}}
{{- end -}}
{{- with $own.adminUrl }}{{ $_ := set $table "admin-url" . }}{{ end -}}
{{- range $path, $secret := .Values.secretFiles }}{{ $_ := set $files $path $secret }}{{ end -}}
{{- range $file, $key := dict "pulsar-token" "token-file" "pulsar-ca" "ca-file" -}}
  {{- if hasKey $files $file }}{{ $_ := set $table $key $file }}{{ end -}}
{{- end -}}
{{- dict "name" $name "table" (mergeOverwrite $table (deepCopy $own.settings)) "files" $files | toJson -}}
{{- end -}}
