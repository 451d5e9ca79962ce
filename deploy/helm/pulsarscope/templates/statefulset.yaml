{{- $name := include "pulsarscope.name" . }}
{{- $files := (include "pulsarscope.pulsar" . | fromJson).files }}
{{- if hasKey (include "pulsarscope.made" . | fromJson) "cookie-secret" }}
{{- $_ := set $files "cookie-secret" (dict "name" $name "key" "cookie-secret") }}
{{- end }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty (dig "gateway" "certificate-file" "" .Values.config)) }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "pulsarscope.metadata" . | nindent 2 }}
spec:
  serviceName: {{ quote $name }}
  replicas: {{ .Values.replicas }}
  # No gateway depends on another.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "pulsarscope.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "pulsarscope.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        # Not every setting is read again without a restart.
        checksum/config: {{ include "pulsarscope.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # After its delay, the gateway gives the requests under way 25 seconds.
      terminationGracePeriodSeconds: 40
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with index $.Values $key }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: pulsarscope
          image: {{ print .Values.image.repository ":" (default .Chart.AppVersion .Values.image.tag) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve]
          # As variables, so that `kubectl exec … pulsarscope check` has them too.
          env:
            - {name: PULSARSCOPE_CONFIG, value: /etc/pulsarscope/pulsarscope.toml}
            - {name: PULSARSCOPE_LISTEN, value: "0.0.0.0:8650"}
            {{- if not (include "pulsarscope.hasSignIn" .) }}
            - {name: PULSARSCOPE_ALLOW_ANONYMOUS, value: "true"}
            {{- end }}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - {name: http, containerPort: 8650}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/pulsarscope, readOnly: true}
            - {name: state, mountPath: /var/lib/pulsarscope}
      volumes:
        - name: config
          projected:
            sources:
              - configMap: {name: {{ quote $name }}}
              {{- range $path, $secret := $files }}
              - secret:
                  name: {{ quote $secret.name }}
                  optional: {{ default false $secret.optional }}
                  items: [{key: {{ quote $secret.key }}, path: {{ quote $path }}}]
              {{- end }}
        {{- if not .Values.persistence.enabled }}
        - {name: state, emptyDir: {}}
        {{- end }}
  {{- if .Values.persistence.enabled }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.persistence.size }}}
  {{- end }}
