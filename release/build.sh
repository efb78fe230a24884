#!/usr/bin/env bash
# build.sh OS/ARCH... fills dist with programs, their SBOMs, packages, completions, the provider for clusterctl and their checksums.
set -euo pipefail
cd "$(dirname "$0")/.."

export CGO_ENABLED=0 VERSION ARCH
VERSION=${VERSION:-$(git describe --tags --match 'v*' 2>/dev/null || echo "v0.0.0-dev.$(git rev-list --count HEAD)")}
nfpm=$(go -C release tool -n nfpm)
cyclonedx=$(go -C release tool -n cyclonedx-gomod)
rm -rf dist
mkdir dist
for shell in bash zsh fish powershell; do
  go run ./cmd/slipway completion $shell >dist/slipway.${shell/powershell/ps1}
done
for platform; do
  system=${platform%/*} ARCH=${platform#*/}
  program=dist/slipway-$system-$ARCH$(GOOS=$system go env GOEXE)
  GOOS=$system GOARCH=$ARCH go build -trimpath -ldflags "-s -w -X $(go list -m)/internal/cli.release=$VERSION" -o "$program" ./cmd/slipway
  GOOS=$system GOARCH=$ARCH "$cyclonedx" bin -json -std -version "$VERSION" -output "dist/slipway-$system-$ARCH.cdx.json" "$program"
  if [ "$system" = linux ]; then
    for packager in deb rpm; do
      "$nfpm" package --config release/nfpm.yaml --packager $packager --target dist
    done
  fi
done
go run ./provider "$VERSION" dist
cd dist
sha256sum slipway* infrastructure-slipway/*/* >SHA256SUMS
