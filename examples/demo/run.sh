#!/usr/bin/env bash
# run.sh SLIPWAY BUNDLE builds the demo cluster in a lab, fetches both apps through the ingress, and removes the lab.
set -euo pipefail
slipway=$(realpath "$1")
bundle=$(realpath "$2")
cd "$(dirname "$0")"

# A lab that a killed demo left would hide a failure to build one.
"$slipway" lab down >/dev/null
trap '"$slipway" lab down' EXIT
"$slipway" lab up
"$slipway" lab exec -- "$slipway" apply --yes --bundle "$bundle"

echo
status=$("$slipway" lab exec -- "$slipway" status)
echo "$status"
ingress=$(awk '$1 == "Ingress" {print $2}' <<<"$status")
for app in app1 app2; do
  echo -e "\n\$ curl $ingress/$app"
  "$slipway" lab exec -- curl --silent --show-error --fail --max-time 5 --retry 10 --retry-delay 1 --retry-all-errors "$ingress/$app" | grep "Hello from $app"
done
echo
