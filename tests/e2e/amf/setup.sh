# shellcheck shell=bash
setup_java "$PWD/tests/e2e/amf/java" >/dev/null
