listen: 0.0.0.0:8080
admin:
  listen: 0.0.0.0:9090
  token_file: secrets/admin-token
log: {format: json}
watch: true
workers: 2 # the pod has no CPU limit, so the default would be every CPU of the node
drain: 20s # less than terminationGracePeriodSeconds
data_dir: /var/lib/cometgw
instance: ${POD_NAME} # with the volume, it lets a replaced pod take up its durable subscriptions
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
