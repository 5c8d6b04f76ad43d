# docker compose -f docker/compose.rabbitmq.yaml up --build, then open http://127.0.0.1:8080/
name: cometgw-demo-rabbitmq

services:
  gateway:
    extends: {file: demo/compose.yaml, service: gateway}
  page:
    extends: {file: demo/compose.yaml, service: page}
  backend:
    extends: {file: demo/compose.yaml, service: backend}
    command: ["amqp://broker:5672"]
  broker:
    image: rabbitmq:4
    environment: {RABBITMQ_DEFAULT_USER: demo, RABBITMQ_DEFAULT_PASS: demo}

volumes:
  www:
