listen: 0.0.0.0:8080
admin:
  listen: 0.0.0.0:9090
  token_file: secrets/admin-token
log: {format: json}
watch: true
workers: 2 # the pod has no CPU limit, so the default would be every CPU of the node
drain: 20s # terminationGracePeriodSeconds depends on it
data_dir: /var/lib/cometgw
instance: ${POD_NAME} # with the volume, it lets a replaced pod take up its durable subscriptions
# List your proxies here, as in [10.42.7.0/24]. Until then all their clients share the limits of one address.
# Whoever is listed may claim any client's address.
trusted_proxies: []
limits: # so that one client cannot take what all share
  total_subscribed: 256MB
  total_queued: 256MB
  sessions_per_address: 1000
  handshake_rate_per_address: 500
  subscribe_rate: 200
  links_per_session: 20
  sessions_per_user: 50
  publish_rate_per_user: 100
brokers:
  main:
    url: amqp://broker:5672
    user: gateway
    password_file: secrets/broker-password
routes:
  - channel: /prices/{symbol}
    topic: PRICES.{symbol}
    subscribe: anyone
    persistence: memory
    history: {messages: 1000, on_subscribe: latest}
  - channel: /news/**
    topic: news.**
    subscribe: anyone
    persistence: durable
