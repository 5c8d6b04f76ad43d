listen: ${LISTEN:-127.0.0.1:8080}
data_dir: data
drain: 1s

websub:
  url: http://${LISTEN:-127.0.0.1:8080}/websub
  # The gateway is its own subscriber here. In real use these are other people's servers.
  callbacks: ["http://${LISTEN:-127.0.0.1:8080}/websub/callbacks"]
  hubs: ["http://${LISTEN:-127.0.0.1:8080}/websub"]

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
  - channel: /news # as a hub: this topic goes to whoever subscribes to /websub/topics/news
    topic: news
    subscribe: anyone
    publish: anyone
    persistence: memory

  - channel: /inbox # as a subscriber: each notification of the feed goes to this topic
    topic: inbox
    feed: http://${LISTEN:-127.0.0.1:8080}/websub/topics/news
    subscribe: anyone
