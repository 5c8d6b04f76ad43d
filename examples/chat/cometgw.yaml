listen: ${LISTEN:-127.0.0.1:8080}
static: www
data_dir: data
drain: 1s

brokers:
  main:
    url: ${BROKER_URL}
    user: ${BROKER_USER:-guest}
    password: ${BROKER_PASSWORD:-guest}

limits: # so that one client cannot take what all share
  sessions_per_address: 200
  handshake_rate_per_address: 100
  subscribe_rate: 200

routes:
  - channel: /chat/{room}
    topic: chat.{room}
    # On RabbitMQ 3: source_queue: gateway.chat
    subscribe: anyone
    publish: anyone
    persistence: durable # no line is lost when the gateway or the broker restarts
    history: {messages: 1000, on_subscribe: 50} # a newcomer sees what was said last
