# You must set image.repository, config.routes and config.trusted_proxies. See docs/containers.md.

image:
  repository: ""
  tag: "" # the chart's appVersion
  digest: "" # wins over the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2

# The gateway's file, with any key of docs/configuration.md. Yours are merged into these, and null removes one.
config:
  # trusted_proxies has no default. List the addresses of your proxies, or write [] if clients connect directly.
  listen: 0.0.0.0:8080 # on IPv6, "[::]:8080"
  admin:
    listen: 0.0.0.0:9090
  log: {format: json}
  watch: true
  workers: 2 # the pod has no CPU limit, so the default would be every CPU of the node
  drain: 20s # the pod's grace period follows from it
  instance: ${POD_NAME} # with the volume, it lets a replaced pod take up its durable subscriptions
  limits: # so that one client cannot take what all share
    total_subscribed: 256MB
    total_queued: 256MB
    sessions_per_address: 1000
    handshake_rate_per_address: 500
    subscribe_rate: 200
    links_per_session: 20
    sessions_per_user: 50
    publish_rate_per_user: 100

# Running pods reload a change to these top-level keys of `config`. Any other change replaces the pods one by one.
reloadKeys: [routes]

# Keys of existing Secrets, as files. With `broker-password: {name: mq, key: password}`,
# `config` may say `password_file: secrets/broker-password`.
secretFiles: {}

# More variables, for ${NAME} in `config`, and more volumes, as for `static`.
env: []
envFrom: []
volumes: []
volumeMounts: []

# A volume for each pod, as its data_dir. Kubernetes allows no change to these after the install.
persistence:
  enabled: true
  size: 1Gi
  storageClass: "" # the cluster's default

service:
  port: 80
  annotations: {}
  spec: {} # more fields, such as `type: LoadBalancer` and `sessionAffinity: ClientIP`

httpRoute:
  enabled: false
  parentRefs: []
  hostnames: []
  paths: [] # prefixes; by default config.path
  annotations: {}
  # Keeps a browser on one pod, and needs the Gateway API's experimental channel. "" leaves affinity to you.
  cookie: cometgw_node
  # The release of the cluster's Gateway API. v1.7 renamed the cookie's field.
  gatewayApiVersion: v1.7

serviceMonitor:
  enabled: false
  labels: {} # those by which your Prometheus selects it
  interval: 15s

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# Clients that move during a rolling update replay from the new pod, so let it gather some history.
minReadySeconds: 30
# A pod that is being deleted serves for so long before it drains, while proxies learn that it is going.
preStopSeconds: 5

startupProbe: # five minutes, as the first start of a release may upgrade the store
  httpGet: {path: /healthz, port: admin}
  periodSeconds: 1
  failureThreshold: 300
livenessProbe:
  httpGet: {path: /healthz, port: admin}
  timeoutSeconds: 3
readinessProbe:
  httpGet: {path: /readyz, port: admin}
  periodSeconds: 2
  timeoutSeconds: 2

resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {memory: 2Gi} # see "Memory" in docs/limits.md

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}

podLabels: {}
podAnnotations: {}
# More fields of the pod, such as nodeSelector, tolerations or priorityClassName.
# topologySpreadConstraints here replaces the chart's, which prefers one pod on each node.
podSpec: {}

# Names the objects. By default it is RELEASE-cometgw, or RELEASE if that holds "cometgw".
fullnameOverride: ""
