# shellcheck shell=bash disable=SC2154 # build.sh sources this, and has the variables and functions
# Stages upstream's e2e.test, and what the images of its [Conformance] tests are made of.

tool ../conformance/test-programs k8s.io/kubernetes 0 grpcnotrace ''
tool ../conformance/sample-apiserver k8s.io/sample-apiserver 0 grpcnotrace ''
tool ../conformance/ginkgo github.com/onsi/ginkgo/v2 0 grpcnotrace ''
[ "$(cat "$stage/test-programs/VERSION")" = "v$kubernetes" ] || { echo "kit: conformance/go.mod is not for Kubernetes $kubernetes" >&2; exit 1; }
ln -s "$(source_of "k8s.io/kubernetes@v$kubernetes")/test/images" "$stage/test-images"

suite="$cache/e2e-$(cat conformance/go.* | digest)"
if [ ! -e "$suite/IMAGES" ]; then
  echo "kit: building e2e.test $kubernetes" >&2
  CGO_ENABLED=0 go -C conformance test -c -vet=off -trimpath -gcflags=all=-dwarf=false -tags grpcnotrace \
    -ldflags "-s -w $(stamp "v$kubernetes")" -o "$suite/e2e.test" k8s.io/kubernetes/test/e2e >&2
  "$suite/e2e.test" --list-images | sort >"$suite/IMAGES.partial"
  mv "$suite/IMAGES"{.partial,}
fi
ln -s "$suite" "$stage/e2e"

# Upstream's images are Alpine with these programs, and with busybox for the small tools.
test_packages=apache2-bin,bind9-dnsutils,busybox,curl,iproute2,netcat-openbsd,nginx,passwd
system="$cache/test-debian-$(echo "$test_packages" | digest)"
if [ ! -e "$system/root.tar" ]; then
  echo "kit: making a Debian with $test_packages" >&2
  mkdir -p "$system"
  # shellcheck disable=SC2016 # mmdebstrap's shell expands the hook
  unshare --mount mmdebstrap --quiet --variant=essential --include="$test_packages" --skip=output/dev \
    --dpkgopt='path-exclude=/usr/share/'{doc,locale,man}'/*' --customize-hook='chroot "$1" sh -ec "
      busybox --install -s /usr/bin; ln -sf bash /usr/bin/sh
      groupadd -g 50000 group-defined-in-image; useradd -u 1000 -G group-defined-in-image user-defined-in-image"' bookworm "$system/partial.tar" >&2
  mv "$system/partial.tar" "$system/root.tar"
fi
ln -s "$system" "$stage/test-debian"
shell=$(./deb.sh bash-static)
ln -s "$shell" "$stage/test-shell"
