#!/usr/bin/env bash
# Builds the test bundle from package registries, and prints its path.
# With an argument such as "v1.37", its Kubernetes is the one in that folder's go.mod, built from source.
# With "conformance", it also has upstream's test suite and that suite's images. With "arm64", it also has what an arm64 worker runs.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")"

kubernetes=1.34.3
# The release before it, to upgrade from.
earlier=1.33.4
traefik=3.7.1
gateway_api=1.6.3
debian_packages=busybox,conntrack,ipset,iptables,keepalived,netbase,nftables,openssl

cache="${SLIPWAY_CACHE:?run this through make}/kit"
digest() { sha256sum | cut -c1-12; }
kind=${1:-bundle}
bundle="$cache/$kind-$(cat build.sh pack/*.go tools/*/*go* ${1:+"$1"/*} ../internal/artifact/{index,write}.go | digest).tar"

mkdir -p "$cache"
exec 9>"$cache/lock"
flock 9
if [ -e "$bundle" ]; then
  echo "$bundle"
  exit
fi
./need.sh root go micromamba gcc strip seccomp mmdebstrap keyring

# The stage has a folder for each part, with its programs and a VERSION file. pack turns it into the bundle.
stage="$cache/stage"
rm -rf "$stage"
mkdir "$stage"

# tool NAME MODULE CGO TAGS LDFLAGS [FILE...] builds tools/NAME, and adds FILEs from the module's source.
# With FOLDER/NAME, it builds only that module's programs out of tools/FOLDER.
tool() {
  local folder=tools/${1%/*} name=${1##*/} module=$2 cgo=$3 tags=$4 ldflags=$5 version built programs=(tool)
  built="$cache/$name-$({ cat "$folder"/*go*; echo "$*${GOARCH:-}"; } | digest)"
  if [ ! -e "$built/VERSION" ]; then
    version=$(go -C "$folder" list -m -f '{{.Version}}' "$module")
    echo "kit: building $name $version" >&2
    mkdir -p "$built"
    [ "$1" = "$name" ] || mapfile -t programs < <(grep -oE "^\s$module\S*$" "$folder/go.mod" | tr -d '\t')
    CGO_ENABLED=$cgo go -C "$folder" build -trimpath -gcflags=all=-dwarf=false -tags "$tags" -ldflags "-s -w ${ldflags//@/$version}" -o "$built/" "${programs[@]}" 2>&1 |
      sed "/^go: downloading/d; /^# /d; /Using 'dlopen' in statically linked/d" >&2
    for file in "${@:6}"; do
      install -m 0644 "$(go -C "$folder" list -m -f '{{.Dir}}' "$module")/$file" "$built/"
    done
    echo "$version" >"$built/VERSION"
  fi
  ln -s "$built" "$stage/$name"
}

# debian [FLAG...] unpacks the packages, with further flags for mmdebstrap.
debian() {
  local root
  root="$cache/debian-$(echo "$debian_packages$*" | digest)"
  if [ ! -e "$root/.complete" ]; then
    echo "kit: unpacking Debian's $debian_packages" >&2
    rm -rf "$root"
    # shellcheck disable=SC2016 # mmdebstrap's shell expands the hook
    unshare --mount mmdebstrap --quiet --variant=extract --include="$debian_packages" "$@" --skip=essential/unlink \
      --extract-hook='for deb in "$1"/var/cache/apt/archives/*.deb; do dpkg-deb --show "$deb"; done >"$1/VERSIONS"' bookworm "$root" >&2
    touch "$root/.complete"
  fi
  ln -s "$root" "$stage/debian"
}

debian
mkdir "$stage"/{kubernetes,earlier,traefik}
for part in kubernetes earlier; do
  prefix=$(./conda.sh kubernetes-{server,node,client}="${!part}")
  ln -s "$prefix"/bin/* "$stage/$part/"
  echo "${!part}" >"$stage/$part/VERSION"
done

source_of() { go -C "$cache" mod download -json "$1" | sed -n 's/^\t"Dir": "\(.*\)",$/\1/p'; }
install -D -m 0644 -t "$stage/gateway-api" "$(source_of sigs.k8s.io/gateway-api@v$gateway_api)"/config/crd/standard/*.yaml
echo $gateway_api >"$stage/gateway-api/VERSION"

prefix=$(./conda.sh traefik=$traefik)
strip -o "$stage/traefik/traefik" "$prefix/bin/traefik"
echo $traefik >"$stage/traefik/VERSION"

static='-extldflags -static'
# The network's programs share one module and these tags, so that Kubernetes' client is compiled once for all.
tags=netgo,osusergo,grpcnotrace

# node_tools builds what any node runs.
node_tools() {
  local source router=github.com/cloudnativelabs/kube-router/v2
  source=$(source_of k8s.io/kubernetes@v$kubernetes)/build/pause
  mkdir "$stage/pause"
  sed -n 's/^TAG ?= //p' "$source/Makefile" >"$stage/pause/VERSION"
  "${CC:-gcc}" -Os -s -static -DVERSION="v$(cat "$stage/pause/VERSION")" -o "$stage/pause/pause" "$source/linux/pause.c"
  tool containerd github.com/containerd/containerd/v2 0 no_btrfs,no_devmapper,no_zfs,urfave_cli_no_docs '-X github.com/containerd/containerd/v2/version.Version=@'
  tool runc github.com/opencontainers/runc 1 seccomp,netgo,osusergo,urfave_cli_no_docs "$static"
  tool cni-plugins github.com/containernetworking/plugins 0 '' ''
  tool crictl sigs.k8s.io/cri-tools 0 '' '-X sigs.k8s.io/cri-tools/pkg/version.Version=@'
  tool flannel-cni github.com/containernetworking/plugins 0 '' ''
  tool coredns github.com/coredns/coredns 0 grpcnotrace ''
  tool network/flannel github.com/flannel-io/flannel 1 $tags "$static -X github.com/flannel-io/flannel/pkg/version.Version=@" Documentation/kube-flannel.yml
  tool network/kube-router $router 1 $tags "$static -X $router/pkg/version.Version=@"
}

node_tools
tool etcd go.etcd.io/etcd/server/v3 0 '' ''
tool addons/metrics-server sigs.k8s.io/metrics-server 0 grpcnotrace '' manifests/base/{deployment,service,rbac,apiservice}.yaml
tool addons/local-path github.com/rancher/local-path-provisioner 0 grpcnotrace '' deploy/local-path-storage.yaml
tool network/metallb go.universe.tf/metallb 1 $tags "$static" config/manifests/metallb-native.yaml

# stamp VERSION prints the linker's flags that tell a program of Kubernetes its version.
stamp() {
  local minor package
  IFS=. read -r _ minor _ <<<"$1"
  for package in k8s.io/{component-base,client-go/pkg}/version; do
    echo -n " -X $package.gitVersion=$1 -X $package.gitMajor=1 -X $package.gitMinor=$minor"
  done
}

# kubernetes_from FOLDER builds the programs that FOLDER/go.mod lists.
kubernetes_from() {
  rm -rf "$stage/kubernetes"
  tool "../$1/kubernetes" k8s.io/kubernetes 0 selinux,notest,grpcnotrace "$(stamp "$(go -C "$1" list -m -f '{{.Version}}' k8s.io/kubernetes)")"
}

case $kind in
  v1.*) kubernetes_from "$kind" ;;
  arm64) (. arm64/stage.sh) ;;
  conformance) . conformance/stage.sh ;;
esac

echo "kit: packing the bundle" >&2
rm -f "$cache/$kind"-*.tar
CGO_ENABLED=0 go run ./pack "$stage" "$kind" >"$bundle.partial"
mv "$bundle.partial" "$bundle"
rm -rf "$stage"
echo "$bundle"
