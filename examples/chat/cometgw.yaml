listen: ${LISTEN:-127.0.0.1:8080}
static: www
drain: 1s

brokers:
  main:
    url: ${BROKER_URL}
    user: ${BROKER_USER:-guest}
    password: ${BROKER_PASSWORD:-guest}

routes:
  - channel: /chat/{room}
    topic: chat.{room}
    subscribe: anyone
    publish: anyone
    persistence: memory
    history: {messages: 1000, on_subscribe: 50} # a newcomer sees what was said last
