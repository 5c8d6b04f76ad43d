# shellcheck shell=bash
setup_packages nginx-light
setup_java "$PWD/tests/e2e/clients/java" >/dev/null
setup_python "$PWD/tests/e2e/clients/python" >/dev/null
