#!/usr/bin/env bash
# conda.sh PACKAGE=VERSION... fetches conda-forge packages once and prints the folder that holds them.
set -euo pipefail

prefix="${SLIPWAY_CACHE:?run this through make}/conda/$(echo "$*" | tr ' =' '_-')"
if [ ! -e "$prefix/.complete" ]; then
  "$(dirname "$0")/need.sh" micromamba
  echo "kit: fetching $*" >&2
  rm -rf "$prefix"
  micromamba create --yes --quiet --no-deps --override-channels --channel conda-forge --prefix "$prefix" "$@" >&2
  touch "$prefix/.complete"
fi
echo "$prefix"
