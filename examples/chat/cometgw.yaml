listen: ${LISTEN:-127.0.0.1:8080}
static: www
instance: ${INSTANCE:-first}
data_dir: data-${INSTANCE:-first}
drain: 1s
cluster: {topic: cometgw.chat-fleet} # the two gateways meet here

auth:
  jwt:
    secret: ${TOKEN_SECRET}

brokers:
  main:
    url: ${BROKER_URL}
    user: ${BROKER_USER:-guest}
    password: ${BROKER_PASSWORD:-guest}

limits: # so that one client cannot take what all share
  sessions_per_address: 200
  handshake_rate_per_address: 100
  subscribe_rate: 200
  sessions_per_user: 50
  publish_rate_per_user: 100

routes:
  - channel: /chat/{room}
    topic: chat.{room}
    # On RabbitMQ 3: source_queue: gateway.chat.{instance}
    subscribe: anyone
    publish: anyone
    presence: true # subscribers see who is in the room, on either gateway
    persistence: durable # no line is lost when the gateway or the broker restarts
    history: {messages: 1000, on_subscribe: 50} # a newcomer sees what was said last
