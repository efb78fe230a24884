# shellcheck shell=bash disable=SC2154 # build.sh sources this, and has the variables and functions
# Stages what an arm64 worker runs in a cluster with no pools and no ingress. conda-forge has no Kubernetes for arm64.

./need.sh arm64-gcc
stage=$stage/arm64
mkdir "$stage"
debian --architectures=arm64 --include=libseccomp-dev

export GOARCH=arm64 CC=aarch64-linux-gnu-gcc
export PKG_CONFIG_SYSROOT_DIR=$stage/debian PKG_CONFIG_LIBDIR=$stage/debian/usr/lib/aarch64-linux-gnu/pkgconfig
node_tools
kubernetes_from arm64
