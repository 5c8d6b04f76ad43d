# shellcheck shell=bash
# What the examples would otherwise fetch while a test waits for them.
tests/brokers/rabbitmq --setup
setup_java examples/desk/backend >/dev/null
