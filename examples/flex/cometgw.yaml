listen: ${LISTEN:-127.0.0.1:8080}
static: www
drain: 1s

blazeds:
  path: /messagebroker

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

# With `body: text` a TextMessage is a String, as it is from BlazeDS. Without it, JSON would arrive as an Object.
routes:
  - channel: /prices/{symbol} # the destination "prices", with a subtopic
    topic: PRICES.{symbol}
    subscribe: anyone
    body: text

  - channel: /orders
    queue: ORDERS.alice
    publish: anyone
    body: text

  - channel: /fills
    topic: FILLS.alice
    subscribe: anyone
    body: text
