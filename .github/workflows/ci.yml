name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      # --init reaps what the tests kill, and buildah needs --privileged to mount.
      options: --init --privileged --shm-size 1g
    timeout-minutes: 90
    steps:
      - name: Install what the actions below need
        run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git zstd
      - uses: actions/checkout@v4
      - name: Install the conda client, for RabbitMQ 4
        uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: ~/.cache/cometgw
          key: cometgw-${{ github.sha }}
          restore-keys: cometgw-
      - run: bash .ci/run
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: logs
          path: build-logs/
