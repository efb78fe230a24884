#!/usr/bin/env bash
# deb.sh PACKAGE unpacks one of Debian's packages into the cache, and prints the folder. Installing it would start its service.
set -euo pipefail
folder="${SLIPWAY_CACHE:?run this through make}/debs/$1"
if [ ! -e "$folder" ]; then
  mkdir -p "$folder.partial"
  (cd "$folder.partial" && { apt-get download -qq "$1" || { apt-get update -qq && apt-get download -qq "$1"; }; } && dpkg-deb --extract "$1"_*.deb . && rm "$1"_*.deb) >&2
  mv "$folder.partial" "$folder"
fi
echo "$folder"
