# yaml-language-server: $schema=/usr/share/doc/cometgw/docs/cometgw.schema.json
# cometgw(1). After a change: `systemctl reload cometgw`, which checks the file first.
# Every key is in /usr/share/doc/cometgw/docs/configuration.md.

# Clients connect to http://HOST:8080/cometd. 0.0.0.0:8080 serves other machines too.
listen: 127.0.0.1:8080
# tls: {cert: cert.pem, key: key.pem}  # paths start at this file; let the group cometgw read the key

# Sites whose pages may connect, besides the gateway's own.
# origins: [https://app.example.com]

# /healthz, /readyz, /metrics and the console.
admin:
  listen: 127.0.0.1:9090
  # token: ${ADMIN_TOKEN}  # without it, every user of this machine can open the console

# The histories of durable routes.
data_dir: /var/lib/cometgw

# ${NAME} comes from /etc/cometgw/environment, which holds NAME=value lines and is read at each start.
brokers:
  main:
    url: ${BROKER_URL:-amqp://127.0.0.1:5672}  # the broker's AMQP 1.0 port; amqps:// for TLS
    user: ${BROKER_USER:-guest}
    password: ${BROKER_PASSWORD:-guest}

# Signed tokens make a client one of `users`.
# auth:
#   jwt: {jwks_url: "https://id.example.com/jwks", issuer: "https://id.example.com", audience: app}

# Behind a proxy, name it here, or all clients share its address and the limits on that.
# trusted_proxies: [127.0.0.1]

limits: # so that one client cannot take what all share
  sessions_per_address: 1000
  handshake_rate_per_address: 500
  subscribe_rate: 200
  links_per_session: 20
  sessions_per_user: 50
  publish_rate_per_user: 100

# Only what a route allows can be reached. The first that matches a channel owns it.
routes:
  # The topic PRICES.ACME is the channel /prices/ACME.
  - channel: /prices/{symbol}
    topic: PRICES.{symbol}
    subscribe: anyone

  # Browsers send to a queue.
  # - channel: /orders
  #   queue: orders
  #   publish: users
