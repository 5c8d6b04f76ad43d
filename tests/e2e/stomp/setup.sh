# shellcheck shell=bash
# The stock STOMP clients, outside the checkout. Prints the folder of those from npm.
# shellcheck source=tools/setup.sh
. tools/setup.sh
stomp_lock=$cgw_root/tests/e2e/stomp/package-lock.json
stomp_packages=$cgw_cache/npm/stomp-$(digest <"$stomp_lock")

install_stomp_packages() {
    say "installing the npm packages of tests/e2e/stomp"
    mkdir -p "$stomp_packages" && cd "$stomp_packages" && cp "$stomp_lock" "${stomp_lock%-lock.json}.json" . &&
        quietly npm ci --omit=optional --ignore-scripts --no-audit --no-fund
}

setup_java "$cgw_root/tests/e2e/stomp/spring" >/dev/null &&
    once "$stomp_packages" install_stomp_packages && echo "$stomp_packages/node_modules"
