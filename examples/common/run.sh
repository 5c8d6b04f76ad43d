# shellcheck shell=bash
# What the examples share: a throw-away broker and gateway, which end with the script.
#   PORT      the gateway's; default: the first free one from 8080
#   COMETGW   a gateway to run, instead of building one
examples=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tests/brokers/common.sh
. "$examples/../tests/brokers/common.sh"

pids=()
declare -A names=()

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
    cp -r "$examples/$1"/{cometgw.yaml,www} "$run"
    # The pages import ../../common/, which from the root of a site is /common/.
    mkdir "$run"/www/{common,vendor}
    cp "$examples"/common/*.{css,js} "$run/www/common"
    cp -r "$cgw_root"/node_modules/{cometd,faye/client/faye-browser-min.js} "$run/www/vendor"
}

accepts() { (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

choose_ports() {
    if [ -z "${PORT:-}" ]; then
        for ((PORT = 8080; ; PORT++)); do accepts $PORT || break; done
    elif accepts "$PORT"; then
        fail "port $PORT is in use; choose another, or leave PORT unset"
    fi
    broker_port=$(spare_port)
    export LISTEN=127.0.0.1:$PORT BROKER_URL=amqp://127.0.0.1:$broker_port
}

# start NAME COMMAND...: out of the reach of Ctrl-C, so that stop_all can end things in order.
start() {
    setsid setpriv --pdeathsig TERM "${@:2}" </dev/null &
    pids+=($!)
    names[$!]=$1
}

# await COMMAND...: repeats COMMAND until it succeeds, for as long as everything started is running.
await() {
    local pid deadline=$((SECONDS + 180))
    until "$@"; do
        [ $? -lt 126 ] || fail "cannot run $1"
        for pid in "${pids[@]}"; do kill -0 "$pid" 2>/dev/null || fail "${names[$pid]} did not start"; done
        [ $SECONDS -lt $deadline ] || fail "${names[${pids[-1]}]} was not ready after three minutes"
        sleep 0.1
    done
}

start_broker() {
    say "starting $broker on $BROKER_URL"
    start "the broker" "$brokers/$broker" "$broker_port" "$run/broker"
    await accepts "$broker_port"
}

start_gateway() {
    start "the gateway" "$cometgw" -c "$run/cometgw.yaml"
    await accepts "$PORT"
}

# serve LINE...: prints the lines, and waits for Ctrl-C.
serve() {
    local ended
    printf '\n'
    printf '  %s\n' "$@"
    printf '\n  Ctrl-C stops everything.\n\n'
    wait -n -p ended "${pids[@]}" || true
    fail "${names[$ended]} has stopped"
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
