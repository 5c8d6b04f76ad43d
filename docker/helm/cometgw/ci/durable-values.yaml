# Three durable gateways behind a Gateway, watched by Prometheus.
image: {repository: registry.example.com/cometgw}
replicas: 3
config:
  trusted_proxies: [10.42.7.0/24]
  admin: {token_file: secrets/admin-token}
  auth:
    jwt: {secret: "${JWT_SECRET}"}
  brokers:
    main: {url: "amqp://broker:5672", user: gateway, password_file: secrets/broker-password}
  routes:
    - channel: /news/{desk}
      topic: news.{desk}
      subscribe: users
      persistence: durable
      history: {messages: 10000000, size: 4GB}
secretFiles:
  admin-token: {name: cometgw, key: admin-token}
  broker-password: {name: broker, key: password}
env:
  - name: JWT_SECRET
    valueFrom:
      secretKeyRef: {name: cometgw, key: jwt-secret}
persistence: {size: 10Gi, storageClass: fast}
httpRoute:
  enabled: true
  parentRefs: [{name: public, namespace: gateways, sectionName: https}]
  hostnames: [app.example.com]
serviceMonitor:
  enabled: true
  labels: {release: prometheus}
