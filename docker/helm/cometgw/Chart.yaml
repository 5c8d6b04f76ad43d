apiVersion: v2
name: cometgw
description: A Bayeux gateway that puts an AMQP 1.0 broker in front of browsers
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0" # for preStop's sleep, as the image has no shell
keywords: [bayeux, cometd, websocket, amqp, activemq, rabbitmq]
