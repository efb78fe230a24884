#!/usr/bin/env bash
# deb.sh PACKAGE... unpacks Debian's packages into one folder of the cache, and prints that. Installing them would start their services.
set -euo pipefail
folder="${SLIPWAY_CACHE:?run this through make}/debs/$(IFS=+; echo "$*")"
if [ ! -e "$folder" ]; then
  mkdir -p "$folder.partial"
  (
    cd "$folder.partial"
    apt-get download -qq "$@" || { apt-get update -qq && apt-get download -qq "$@"; }
    for deb in ./*.deb; do dpkg-deb --extract "$deb" . && rm "$deb"; done
  ) >&2
  mv "$folder.partial" "$folder"
fi
echo "$folder"
