# shellcheck shell=bash
setup_python "$PWD/tests/e2e/websub/python" >/dev/null
