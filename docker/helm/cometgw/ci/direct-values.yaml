# No proxy and no volumes: the pods serve TLS behind a load balancer, on IPv6.
image:
  repository: registry.example.com/cometgw
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
imagePullSecrets: [{name: registry}]
config:
  listen: "[::]:8080"
  admin: {listen: "[::]:9090"}
  trusted_proxies: []
  tls: {cert_file: secrets/tls.crt, key_file: secrets/tls.key}
  drain: 1m30s
  brokers:
    main: {url: "amqp://broker:5672"}
  routes:
    - channel: /prices/{symbol}
      topic: PRICES.{symbol}
      subscribe: anyone
      history: {messages: 1000, on_subscribe: latest}
secretFiles:
  tls.crt: {name: push-tls, key: tls.crt}
  tls.key: {name: push-tls, key: tls.key}
envFrom: [{configMapRef: {name: site}}]
volumes: [{name: www, configMap: {name: www}}]
volumeMounts: [{name: www, mountPath: /srv/www}]
persistence: {enabled: false}
service:
  port: 443
  annotations: {example.com/tier: public}
  spec: {type: LoadBalancer, externalTrafficPolicy: Local, sessionAffinity: ClientIP}
disruptionBudget: {maxUnavailable: 25%}
preStopSeconds: 0
podLabels: {team: markets}
podAnnotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
podSpec:
  nodeSelector: {kubernetes.io/arch: amd64}
  topologySpreadConstraints: []
