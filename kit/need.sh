#!/usr/bin/env bash
# need.sh THING... installs each thing that is missing, or names the one that it cannot install.
set -euo pipefail

fail() { echo "slipway: missing prerequisite: $*" >&2; exit 1; }
has() { PATH="$PATH:/usr/sbin:/sbin" command -v "$1" >/dev/null; }

packages=()
for thing; do
  case $thing in
    root) [ "$(uname -s)" = Linux ] && [ "$(id -u)" = 0 ] || fail "root on Linux, for the lab's namespaces. Run: sudo env PATH=\"\$PATH\" make ..." ;;
    go) has go || fail "Go $(sed -n 's/^go //p' "$(dirname "$0")/../go.mod") or later. Install it and put it on PATH." ;;
    micromamba) has micromamba || fail "micromamba, which fetches Kubernetes from conda-forge. Install it and put it on PATH." ;;
    seccomp) pkg-config --exists libseccomp 2>/dev/null || packages+=(pkg-config libseccomp-dev) ;;
    keyring) [ -e /usr/share/keyrings/debian-archive-keyring.gpg ] || packages+=(debian-archive-keyring) ;;
    gcc) has gcc || packages+=(gcc libc6-dev) ;;
    strip) has strip || packages+=(binutils) ;;
    ssh) has ssh || packages+=(openssh-client) ;;
    time) [ -x /usr/bin/time ] || packages+=(time) ;;
    qemu) has qemu-system-x86_64 && has qemu-img || packages+=(qemu-system-x86 qemu-utils) ;;
    arm64-gcc) has aarch64-linux-gnu-gcc || packages+=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross) ;;
    arm64-qemu) has qemu-system-aarch64 && [ -e /usr/lib/binfmt.d/qemu-aarch64.conf ] || packages+=(qemu-system-arm qemu-user-static) ;;
    dnsmasq) has dnsmasq || packages+=(dnsmasq-base) ;;
    ip) has ip || packages+=(iproute2) ;;
    nft) has nft || packages+=(nftables) ;;
    *) has "$thing" || packages+=("$thing") ;;
  esac
done

[ ${#packages[@]} -gt 0 ] || exit 0
has apt-get && [ "$(id -u)" = 0 ] || fail "${packages[*]}. Install these Debian packages, or run this as root on Debian or Ubuntu."
echo "kit: installing ${packages[*]}" >&2
export DEBIAN_FRONTEND=noninteractive
{ apt-get update -qq && apt-get install -y -qq --no-install-recommends "${packages[@]}"; } >/dev/null || fail "${packages[*]}, which apt-get could not install."
