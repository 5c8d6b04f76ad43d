# shellcheck shell=bash
# What the broker scripts share. Each is run as `NAME PORT DIR`, and becomes the broker:
#
#   - AMQP is on 127.0.0.1:PORT, for guest/guest, and the broker is ready once that port accepts.
#   - State is in DIR, and outlives a restart. SIGTERM stops the broker cleanly, SIGKILL at once.
#   - With STOMP_PORT, Classic and RabbitMQ also serve their own STOMP over WebSocket there, at /ws.
#   - A rejected message is dead-lettered to the queue DLQ (ActiveMQ.DLQ on Classic).
#
# `NAME --setup` only installs what the broker needs.
set -euo pipefail
brokers=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=tools/setup.sh
. "$brokers/../../tools/setup.sh"
# shellcheck source=tests/brokers/locked.sh
. "$brokers/locked.sh"

# enter ARGUMENT...: sets `port` and changes to DIR, or ends the script.
enter() {
    [ "$*" != --setup ] || exit 0
    if [ $# -ne 2 ] || [[ ! $1 =~ ^[0-9]+$ ]]; then
        echo "usage: $0 PORT DIR | --setup" >&2
        exit 2
    fi
    port=$1
    mkdir -p "$2"
    cd "$2"
}

in_use() { grep -qs ":$(printf %04X "$1") " /proc/net/tcp /proc/net/tcp6; }

# spare_port: prints a port that no socket holds, outside the ranges of the kernel and of the tests.
spare_port() {
    local candidate
    while candidate=$((22000 + SRANDOM % 3000)) && in_use "$candidate"; do :; done
    echo "$candidate"
}

# run_java NAME CLASS ARGUMENT...
#   OPENWIRE_PORT         default: a spare one; DIR/openwire.url has the address either way
#   BROKER_JAVA_OPTIONS   the defaults favour a quick start; -XX:TieredStopAtLevel=4 favours throughput
run_java() {
    local options openwire=${OPENWIRE_PORT:-$(spare_port)} extra
    options=$(setup_java "$brokers/java/$1" "$2" 0 0)
    enter "${@:3}"
    ! is_locked || lock_down "$1"
    echo "tcp://127.0.0.1:$openwire" >openwire.url
    echo "${JMS_CLIENT:-openwire}" >jms.client # the one that jms-peer must use
    read -ra extra <<<"${BROKER_JAVA_OPTIONS:-}"
    exec java "@$options" -Xms256m -Xmx2g "${extra[@]}" "$2" "$port" "$openwire" </dev/null
}

# run_rabbitmq SERVER ARGUMENT...: AMQP 0-9-1 is on PORT too. DIR/extra.conf adds to the configuration,
# and DIR/ctl is rabbitmqctl for this broker.
run_rabbitmq() {
    local server=$1
    enter "${@:2}"
    PATH=$(dirname "$server"):$PATH
    configure_rabbitmq
    write_ctl
    ! is_locked || lock_down_rabbitmq "${0##*/}"
    # Erlang's port mapper would stay behind as a daemon. This one dies with the broker.
    setpriv --pdeathsig KILL epmd </dev/null &
    # Told that it has a supervisor, rabbitmq-server becomes the Erlang VM instead of forking it.
    RUNNING_UNDER_SYSTEMD=true exec "$server" </dev/null
}

write_ctl() {
    {
        echo '#!/usr/bin/env bash'
        declare -p PATH HOME LC_ALL ERL_EPMD_PORT ERL_AFLAGS RABBITMQ_NODENAME RABBITMQ_CONF_ENV_FILE
        echo 'exec rabbitmqctl "$@"'
    } >ctl
    chmod +x ctl
}

configure_rabbitmq() {
    mkdir -p conf.d
    echo '[rabbitmq_amqp1_0].' >plugins
    [ ! -e extra.conf ] || cp extra.conf conf.d/
    cat >rabbitmq.conf <<CONF
listeners.tcp.default = 127.0.0.1:$port
distribution.listener.interface = 127.0.0.1
load_definitions = $brokers/rabbitmq-definitions.json
log.file = false
log.console = true
log.console.level = warning
log.console.use_colors = off
CONF
    if [ -n "${STOMP_PORT:-}" ]; then
        echo '[rabbitmq_amqp1_0, rabbitmq_web_stomp].' >plugins
        printf '%s\n' 'stomp.listeners.tcp = none' 'web_stomp.ws_frame = binary' \
            'web_stomp.tcp.ip = 127.0.0.1' "web_stomp.tcp.port = $STOMP_PORT" >>rabbitmq.conf
    fi
    ERL_EPMD_PORT=$(spare_port)
    RABBITMQ_DIST_PORT=$(spare_port)
    export ERL_EPMD_PORT ERL_EPMD_ADDRESS=127.0.0.1 ERL_CRASH_DUMP_SECONDS=0 HOME=$PWD LC_ALL=C.UTF-8
    export ERL_AFLAGS='-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none'
    export RABBITMQ_DIST_PORT RABBITMQ_NODENAME=cometgw@localhost RABBITMQ_SCHEDULER_BIND_TYPE=u
    export RABBITMQ_CONFIG_FILE=$PWD/rabbitmq.conf RABBITMQ_CONFIG_FILES=$PWD/conf.d
    export RABBITMQ_CONF_ENV_FILE=/dev/null RABBITMQ_ADVANCED_CONFIG_FILE=$PWD/advanced.config
    export RABBITMQ_ENABLED_PLUGINS_FILE=$PWD/plugins RABBITMQ_MNESIA_BASE=$PWD/data RABBITMQ_LOG_BASE=$PWD/log
}
