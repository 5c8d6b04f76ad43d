# What the demo is on either broker. Start it through ../compose.activemq.yaml or ../compose.rabbitmq.yaml.
x-demo-secrets: &demo-secrets
  BROKER_USER: demo
  BROKER_PASSWORD: demo
  TOKEN_SECRET: ${TOKEN_SECRET:-a-secret-for-the-demo-and-nothing-else}

services:
  gateway:
    build: {context: ../.., dockerfile: docker/Dockerfile}
    environment:
      <<: *demo-secrets
      # In the image's volume, since the file keeps its data_dir beside itself.
      COMETGW_CONFIG: /var/lib/cometgw/cometgw.yaml
      LISTEN: 0.0.0.0:8080
      BROKER_URL: amqp://broker:5672
    volumes:
      - ../../examples/desk/cometgw.yaml:/var/lib/cometgw/cometgw.yaml:ro
      - www:/var/lib/cometgw/www:ro
    ports: ["127.0.0.1:${PORT:-8080}:8080"]
    read_only: true
    cap_drop: [ALL]
    depends_on:
      page: {condition: service_completed_successfully}

  # Fills the volume that the gateway serves, and ends.
  page:
    build: {context: ../.., dockerfile: docker/demo/Dockerfile, target: page}
    environment: *demo-secrets
    volumes: ["www:/www"]

  backend:
    build: {context: ../.., dockerfile: docker/demo/Dockerfile, target: backend}
    environment: *demo-secrets
