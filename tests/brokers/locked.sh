# shellcheck shell=bash
# The locked-down form of a broker, which BROKER_FORM=locked chooses. Nothing is created on first use, and the account
# cometgw/cometgw may do only what DIR/recipe allows. By default that is the recipe on the broker's page in
# docs/brokers. guest is still an administrator.
#
#   ADMIN_PORT   default: a spare one. It takes an operator's changes over HTTP: see tests/e2e/lib/broker-locked.mjs

is_locked() { [ "${BROKER_FORM:-}" = locked ]; }

# lock_down NAME: in DIR. The recipe is the code block that follows `<!-- recipe: NAME -->` on a page.
lock_down() {
    export ADMIN_PORT=${ADMIN_PORT:-$(spare_port)}
    [ -e recipe ] ||
        sed -sn "/<!-- recipe: $1 -->/,/^ *\`\`\`\$/p" "${brokers:?}"/../../docs/brokers/*.md | sed '1d; /```/d' >recipe
}

# lock_down_rabbitmq NAME: in DIR, once rabbitmq.conf is written. The recipe's commands become definitions.
lock_down_rabbitmq() {
    lock_down "$1"
    mkdir -p definitions
    cp "$(sed -n 's/^load_definitions = //p' rabbitmq.conf)" definitions/1-shared.json
    sed -i "s|^load_definitions = .*|load_definitions = $PWD/definitions|" rabbitmq.conf
    printf '%s\n' "management.tcp.ip = 127.0.0.1" "management.tcp.port = $ADMIN_PORT" \
        "management_agent.disable_metrics_collector = true" >>rabbitmq.conf
    sed -i 's/\]/,rabbitmq_management]/' plugins
    # shellcheck source=/dev/null
    BROKER_PASSWORD=cometgw . ./recipe
}

# Stands in for the two commands of a recipe, as the broker is not running yet.
rabbitmqctl() {
    local words=("${@//\\/\\\\}")
    case $1 in
    add_user) printf '{"users": [{"name": "%s", "password": "%s", "tags": ""}]}' "${words[@]:1}" >definitions/2-user.json ;;
    set_permissions)
        printf '{"permissions": [{"vhost": "/", "user": "%s", "configure": "%s", "write": "%s", "read": "%s"}]}' \
            "${words[@]:1}" >definitions/3-permissions.json
        ;;
    *) fail "a recipe cannot use rabbitmqctl $1" ;;
    esac
}
