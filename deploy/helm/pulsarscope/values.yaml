pulsar:
  # The name of the release of Pulsar's own chart.
  release: ""
  # Its namespace, if not this one. A pod cannot use another namespace's Secrets, so copy them here.
  namespace: ""
  # Whether to use the Secret RELEASE-token-admin, and TLS with RELEASE-ca-tls. `auto` looks at what
  # the release has. `helm template` and Argo CD cannot look, so for TLS write true there.
  token: auto
  tls: auto
  # For a Pulsar that was installed in another way, in place of `release`.
  adminUrl: ""
  # More keys of this cluster's table in the configuration, such as `prometheus` or `colour`.
  settings: {}

# More of the configuration, such as `oidc`, `groups`, `tokens` and `alertmanager`.
config: {}

# Files beside the configuration, each from an existing Secret:
#   oidc-secret: {name: console-oidc, key: client-secret}
# pulsar-token, pulsar-ca and cookie-secret take the place of the chart's own.
secretFiles: {}

# Make a token with the admin's role, and keep it in a Secret.
adminToken: true
# Serve without sign-in. Whoever reaches the console then acts with its credentials for Pulsar.
allowAnonymous: false

image:
  repository: "pulsarscope"
  # The chart's appVersion, if it is empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# With more than one, set config.sharing.topic too.
replicas: 1
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}

# For the history and the audit log. Without it, both go with the pod.
persistence:
  enabled: true
  size: 2Gi
  storageClass: ""

service:
  type: ClusterIP
  port: 8650
  annotations: {}

ingress:
  enabled: false
  host: ""
  path: /
  className: ""
  # The Secret with the host's certificate. Where TLS ends further out, set config.gateway.public-url.
  tlsSecret: ""
  annotations: {}

# These two need the Prometheus operator's resources.
podMonitor:
  enabled: false
  interval: 60s
  labels: {}
  # An existing Secret, {name, key}, with a token that config.tokens lists. Otherwise the chart makes one.
  token: {}
prometheusRule:
  enabled: false
  labels: {}

# On OpenShift, set runAsUser, runAsGroup and fsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
podAnnotations: {}
podLabels: {}
env: []
nodeSelector: {}
tolerations: []
affinity: {}
