# shellcheck shell=bash
setup_packages buildah crun mmdebstrap debian-archive-keyring git:git readelf:binutils man:man-db systemd-analyze:systemd
as_root tests/e2e/packages/make-bases
