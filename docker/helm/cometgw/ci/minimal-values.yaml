# The least that the chart takes.
image: {repository: registry.example.com/cometgw}
config:
  trusted_proxies: []
  routes:
    - {channel: /chat/*, subscribe: anyone, publish: anyone}
