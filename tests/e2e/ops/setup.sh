# shellcheck shell=bash
setup_packages haproxy promtool:prometheus
if conda_client; then
    for program in docker-compose kustomize kubernetes-helm actionlint; do setup_conda $program; done
fi
