{{/* Not empty if people must sign in. */}}
{{- define "pulsarscope.hasSignIn" -}}
{{- if or .Values.config.oidc .Values.config.tokens (and .Values.adminToken (not .Values.allowAnonymous)) -}}
true
{{- else if not .Values.allowAnonymous -}}
{{- fail "This console would have no sign-in, so whoever reaches it would act with its credentials for Pulsar. Set adminToken, config.oidc or config.tokens; or allowAnonymous=true if that is meant." -}}
{{- end -}}
{{- end -}}

{{/* The secrets that the chart makes, as JSON. An upgrade keeps them. */}}
{{- define "pulsarscope.made" -}}
{{/* Each template that asks must get the same random values. */}}
{{- if not (hasKey .Values "made") -}}
  {{- $kept := dig "data" dict (lookup "v1" "Secret" .Release.Namespace (include "pulsarscope.name" .)) -}}
  {{- $wanted := dict
    "admin-token" (and .Values.adminToken (not .Values.allowAnonymous))
    "metrics-token" (and .Values.podMonitor.enabled (not .Values.podMonitor.token))
    "cookie-secret" (not (hasKey .Values.secretFiles "cookie-secret")) -}}
  {{- $made := dict -}}
  {{- range $key, $isWanted := $wanted -}}
    {{- if and $isWanted (include "pulsarscope.hasSignIn" $) -}}
      {{- $_ := set $made $key (get $kept $key | b64dec | default (print "pst_" (randAlphaNum 43))) -}}
    {{- end -}}
  {{- end -}}
  {{- $_ := set .Values "made" $made -}}
{{- end -}}
{{- toJson .Values.made -}}
{{- end -}}
