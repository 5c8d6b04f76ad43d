# shellcheck shell=bash
# The packages of examples/react, outside the checkout. Prints their folder.
# shellcheck source=tools/setup.sh
. tools/setup.sh
react_lock=$cgw_root/examples/react/package-lock.json
react_packages=$cgw_cache/npm/react-$(digest <"$react_lock")

install_react_packages() {
    say "installing the npm packages of examples/react"
    mkdir -p "$react_packages" && cd "$react_packages" && cp "$react_lock" "${react_lock%-lock.json}.json" . &&
        quietly npm ci --ignore-scripts --no-audit --no-fund
}

once "$react_packages" install_react_packages && echo "$react_packages"
