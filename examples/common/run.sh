# shellcheck shell=bash
# What the examples share: a throw-away broker and gateway, which end with the script.
#   PORT      the gateway's; default: the first free one from 8080
#   COMETGW   a gateway to run, instead of building one
examples=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tests/brokers/common.sh
. "$examples/../tests/brokers/common.sh"

pids=()
declare -A names=() starters=()

# prepare EXAMPLE [BROKER]: installs and builds what is missing, and lays the example out in $run.
prepare() {
    broker=${2:-activemq}
    if [ $# -gt 2 ] || [[ ! $broker =~ ^(activemq|rabbitmq)$ ]]; then
        echo "usage: $0 [activemq | rabbitmq]" >&2
        [[ $broker =~ ^(-h|--help)$ ]] && exit 0 || exit 2
    fi
    [ -n "${COMETGW:-}" ] || setup_build ""
    cometgw=${COMETGW:-$cgw_root/build/cometgw}
    setup_node
    "$brokers/$broker" --setup
    choose_ports

    run=$(mktemp -d -t cometgw-example.XXXXXX)
    trap stop_all EXIT
    trap 'exit 0' INT TERM HUP
    cp "$examples/$1/cometgw.yaml" "$run"
    [ ! -d "$examples/$1/www" ] || cp -r "$examples/$1/www" "$run"
    # The pages import ../../common/, which from the root of a site is /common/.
    mkdir -p "$run"/www/{common,vendor}
    cp "$examples"/common/*.{css,js} "$run/www/common"
    cp -r "$cgw_root"/node_modules/{cometd,faye/client/faye-browser-min.js} "$run/www/vendor"
    [ "$broker" != rabbitmq ] || bind_queues
}

# On RabbitMQ 3 a durable route reads a queue that the operator has bound to its topic.
bind_queues() {
    sed -i 's/# On RabbitMQ 3: //' "$run/cometgw.yaml"
    mkdir -p "$run/broker/definitions"
    cp "$brokers/rabbitmq-definitions.json" "$run/broker/definitions/1.json"
    cp "$examples/common/rabbitmq.json" "$run/broker/definitions/2.json"
    echo "load_definitions = $run/broker/definitions" >"$run/broker/extra.conf"
}

accepts() { (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

choose_ports() {
    if [ -z "${PORT:-}" ]; then
        for ((PORT = 8080; ; PORT++)); do accepts $PORT || break; done
    elif accepts "$PORT"; then
        fail "port $PORT is in use; choose another, or leave PORT unset"
    fi
    broker_port=$(spare_port) OPENWIRE_PORT=$(spare_port)
    export OPENWIRE_PORT LISTEN=127.0.0.1:$PORT BROKER_URL=amqp://127.0.0.1:$broker_port
}

# start NAME COMMAND...: out of the reach of Ctrl-C, so that stop_all can end things in order.
start() {
    setsid setpriv --pdeathsig TERM "${@:2}" </dev/null &
    pids+=($!)
    names[$!]=$1
}

# forget PID: for a process that has ended.
forget() { mapfile -t pids < <(printf '%s\n' "${pids[@]}" | grep -vx "$1"); }

# await COMMAND...: repeats COMMAND until it succeeds, for as long as what was started last is running.
await() {
    local deadline=$((SECONDS + 180))
    until "$@"; do
        [ $? -lt 126 ] || fail "cannot run $1"
        kill -0 "${pids[-1]}" 2>/dev/null || fail "${names[${pids[-1]}]} did not start"
        [ $SECONDS -lt $deadline ] || fail "${names[${pids[-1]}]} was not ready after three minutes"
        sleep 0.1
    done
}

start_broker() {
    say "starting $broker on $BROKER_URL"
    start "the broker" "$brokers/$broker" "$broker_port" "$run/broker"
    await accepts "$broker_port"
    restart_with start_broker
}

start_gateway() {
    start "the gateway" "$cometgw" -c "$run/cometgw.yaml"
    await accepts "$PORT"
    restart_with start_gateway
}

# restart_with FUNCTION: `serve` calls it when what was started last has ended.
restart_with() {
    starters[${pids[-1]}]=$1
    say "to restart ${names[${pids[-1]}]}: kill ${pids[-1]}"
}

# serve LINE...: prints the lines, and waits for Ctrl-C. A broker or gateway that ends is started again.
serve() {
    local pid
    printf '\n'
    printf '  %s\n' "$@"
    printf '\n  Ctrl-C stops everything.\n\n'
    while :; do
        for pid in "${pids[@]}"; do
            ! kill -0 "$pid" 2>/dev/null || continue
            [ -n "${starters[$pid]:-}" ] || fail "${names[$pid]} has stopped"
            forget "$pid"
            "${starters[$pid]}"
        done
        sleep 0.2
    done
}

stop_all() {
    local i
    trap '' INT TERM HUP
    for ((i = ${#pids[@]} - 1; i >= 0; i--)); do
        kill "${pids[i]}" 2>/dev/null || true
        wait "${pids[i]}" 2>/dev/null || true
    done
    rm -rf "$run"
}
