# Every gateway gets the same file. They meet on the broker, and one that restarts takes the other's history.
cluster: {topic: cometgw.cluster}
listen: 127.0.0.1:${GATEWAY_PORT:-8081}
admin:
  listen: 127.0.0.1:${ADMIN_PORT:-9091}
trusted_proxies: [127.0.0.1]
static: www
drain: 3s

brokers:
  main:
    url: ${BROKER_URL:-amqp://127.0.0.1:5672}
    user: ${BROKER_USER:-guest}
    password: ${BROKER_PASSWORD:-guest}

limits: # so that one client cannot take what all share
  sessions_per_address: 200
  handshake_rate_per_address: 100
  subscribe_rate: 200
  links_per_session: 20

routes:
  # A client that moves catches up from the other gateway's history.
  - channel: /kept/{stream}
    topic: KEPT.{stream}
    subscribe: anyone
    publish: anyone
    persistence: memory
    history: {messages: 10000, age: 5m}

  # Without a history it misses what passed meanwhile, and is told so.
  - channel: /live/{stream}
    topic: LIVE.{stream}
    subscribe: anyone
    publish: anyone

  # What it had not confirmed goes back to the broker, and on to another client.
  - channel: /jobs
    queue: JOBS
    subscribe: anyone
    require_ack: true
