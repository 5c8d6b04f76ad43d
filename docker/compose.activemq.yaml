# docker compose -f docker/compose.activemq.yaml up --build, then open http://127.0.0.1:8080/
name: cometgw-demo-activemq

services:
  gateway:
    extends: {file: demo/compose.yaml, service: gateway}
  page:
    extends: {file: demo/compose.yaml, service: page}
  backend:
    extends: {file: demo/compose.yaml, service: backend}
    command: ["tcp://broker:61616"]
  broker:
    image: apache/activemq-classic:6.1.7
    volumes: ["./demo/activemq.xml:/opt/apache-activemq/conf/activemq.xml:ro"]

volumes:
  www:
