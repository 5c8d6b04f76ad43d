listen: ${LISTEN:-127.0.0.1:8080}
static: www
data_dir: data
drain: 1s

brokers:
  main:
    url: ${BROKER_URL}
    user: ${BROKER_USER:-guest}
    password: ${BROKER_PASSWORD:-guest}

auth:
  jwt:
    secret: ${TOKEN_SECRET}

limits: # so that one client cannot take what all share
  sessions_per_address: 200
  handshake_rate_per_address: 100
  subscribe_rate: 200
  sessions_per_user: 50
  publish_rate_per_user: 100

routes:
  # A new subscriber gets each symbol's last price. The page asks for the whole history, for its charts.
  - channel: /prices/{symbol}
    topic: PRICES.{symbol}
    subscribe: anyone
    persistence: memory
    history: {messages: 2000, age: 2m, on_subscribe: latest}

  - channel: /service/quote
    queue: QUOTES
    reply: {timeout: 5s}
    publish: anyone

  # The account is in the address, and the token must name it, so the back end can trust it.
  - channel: /orders/{account}
    queue: ORDERS.{account}
    publish: {claims: {account: "{account}"}}

  # A fill is told once, so the broker keeps it while the gateway is away.
  - channel: /fills/{account}
    topic: FILLS.{account}
    # On RabbitMQ 3: source_queue: gateway.FILLS
    subscribe: {claims: {account: "{account}"}}
    persistence: durable
    history: {messages: 1000}

  # Positions are repeated, like prices, so the next report makes up for a lost one.
  - channel: /positions/{account}
    topic: POSITIONS.{account}
    subscribe: {claims: {account: "{account}"}}
    persistence: memory
    history: {messages: 200, on_subscribe: latest}
