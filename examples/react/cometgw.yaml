listen: ${LISTEN:-127.0.0.1:8080}
drain: 1s

limits: # so that one client cannot take what all share
  sessions_per_address: 200
  handshake_rate_per_address: 100
  subscribe_rate: 200

routes:
  # With no `topic` it needs no broker. Add `brokers` and `topic: PRICES.{symbol}`, and the page stays the same.
  - channel: /prices/{symbol}
    subscribe: anyone
    publish: anyone
    persistence: memory
    history: {messages: 1000, on_subscribe: latest}
