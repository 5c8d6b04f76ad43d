listen: ${LISTEN:-127.0.0.1:8080}
static: www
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
  links_per_session: 20

routes:
  - channel: /jobs
    queue: jobs
    subscribe: anyone
    publish: anyone
    confirm: manual # a job stays the broker's until the page accepts it
    prefetch: 1     # a tab holds one job at a time

  - channel: /progress
    topic: jobs.progress
    subscribe: anyone
    publish: anyone
    persistence: memory
    history: {messages: 100, on_subscribe: 100}
