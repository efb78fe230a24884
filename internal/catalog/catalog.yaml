# What Slipway downloads. {version} and {arch} are filled in. docs/downloads.md is made from this file.

# The newest minor release that the lab has run.
default: 1.37.4

# CoreDNS is the one that each kubeadm pins, as plain 'kubeadm upgrade' refuses one that it does not know.
# etcd is the newest patch of the minor release that it pins.
releases:
  - {kubernetes: 1.33.13, endOfLife: "2026-06-28", versions: {etcd: 3.5.37, coredns: 1.12.0, pause: 3.10.1, crictl: 1.33.0}}
  - {kubernetes: 1.34.13, endOfLife: "2026-10-27", versions: {etcd: 3.6.18, coredns: 1.12.1, pause: 3.10.1, crictl: 1.34.0}}
  - {kubernetes: 1.35.12, endOfLife: "2027-02-28", versions: {etcd: 3.6.18, coredns: 1.13.1, pause: 3.10.1, crictl: 1.35.0}}
  - {kubernetes: 1.36.8, endOfLife: "2027-06-28", versions: {etcd: 3.6.18, coredns: 1.14.2, pause: 3.10.2, crictl: 1.36.0}}
  - {kubernetes: 1.37.4, endOfLife: "2027-10-28", versions: {etcd: 3.7.5, coredns: 1.14.6, pause: 3.10.2, crictl: 1.37.0}}

components:
  - name: kubernetes
    checkedAgainst: kubernetes-sigs/kubespray `scripts/component_hash_update/src/component_hash_update/components.py`; kubernetes/kubernetes `cmd/kubeadm/app/images/images.go`
    files:
      - {url: "https://dl.k8s.io/release/v{version}/bin/linux/{arch}/kubeadm", checksums: kubeadm.sha256}
      - {url: "https://dl.k8s.io/release/v{version}/bin/linux/{arch}/kubelet", checksums: kubelet.sha256}
      - {url: "https://dl.k8s.io/release/v{version}/bin/linux/{arch}/kubectl", checksums: kubectl.sha256}
    images:
      - {name: kube-apiserver, reference: "registry.k8s.io/kube-apiserver:v{version}"}
      - {name: kube-controller-manager, reference: "registry.k8s.io/kube-controller-manager:v{version}"}
      - {name: kube-scheduler, reference: "registry.k8s.io/kube-scheduler:v{version}"}
      - {name: kube-proxy, reference: "registry.k8s.io/kube-proxy:v{version}"}
  - name: containerd
    version: 2.3.8
    checkedAgainst: containerd/containerd `Makefile`, targets `static-release` and `releases/$(RELEASE).tar.gz`
    files:
      # The other build needs glibc 2.35, which RHEL 9 lacks.
      - url: https://github.com/containerd/containerd/releases/download/v{version}/containerd-static-{version}-linux-{arch}.tar.gz
        checksums: containerd-static-{version}-linux-{arch}.tar.gz.sha256sum
        members: [bin/containerd, bin/containerd-shim-runc-v2, bin/ctr]
  - name: runc
    version: 1.4.5
    checkedAgainst: opencontainers/runc `script/release_build.sh` and `script/release_sign.sh`
    files:
      - {url: "https://github.com/opencontainers/runc/releases/download/v{version}/runc.{arch}", checksums: runc.sha256sum, name: runc}
  - name: cni-plugins
    version: 1.10.0
    checkedAgainst: containernetworking/plugins `.github/workflows/release.yaml`
    files:
      - url: https://github.com/containernetworking/plugins/releases/download/v{version}/cni-plugins-linux-{arch}-v{version}.tgz
        checksums: cni-plugins-linux-{arch}-v{version}.tgz.sha256
        members: ["*"]
  - name: crictl
    checkedAgainst: kubernetes-sigs/cri-tools `hack/release.sh`
    files:
      - url: https://github.com/kubernetes-sigs/cri-tools/releases/download/v{version}/crictl-v{version}-linux-{arch}.tar.gz
        checksums: crictl-v{version}-linux-{arch}.tar.gz.sha256
        members: [crictl]
  - name: etcd
    checkedAgainst: etcd-io/etcd `scripts/build-binary.sh` and `scripts/release.sh`
    files:
      - url: https://github.com/etcd-io/etcd/releases/download/v{version}/etcd-v{version}-linux-{arch}.tar.gz
        checksums: SHA256SUMS
        members: ["etcd-v{version}-linux-{arch}/etcdctl", "etcd-v{version}-linux-{arch}/etcdutl"]
    images:
      - {name: etcd, reference: "gcr.io/etcd-development/etcd:v{version}"}
  - name: coredns
    checkedAgainst: kubernetes/kubernetes `cmd/kubeadm/app/images/images.go` and `cmd/kubeadm/app/constants/constants.go`
    images:
      - {name: coredns, reference: "registry.k8s.io/coredns/coredns:v{version}"}
  - name: pause
    checkedAgainst: kubernetes/kubernetes `cmd/kubeadm/app/images/images.go` and `cmd/kubeadm/app/constants/constants.go`
    images:
      - {name: pause, reference: "registry.k8s.io/pause:{version}"}
  - name: keepalived
    version: 2.3.4
    checkedAgainst: kubernetes/kubeadm `docs/ha-considerations.md`, which names this image; osixia/container-keepalived `Dockerfile`
    images:
      - {name: keepalived, reference: "docker.io/osixia/keepalived:{version}"}
  - name: flannel
    version: 0.28.11
    checkedAgainst: flannel-io/flannel `Documentation/kube-flannel.yml`
    files:
      - url: https://raw.githubusercontent.com/flannel-io/flannel/v{version}/Documentation/kube-flannel.yml
        pins:
          0.28.4: sha256:0bd380eb4954227c903bdea96dc9254650badd2d45ebe31978a47c3ffe2e9727
          0.28.11: sha256:ce933683a1bcb3c128f6530ab35a4938e997dbbedb79aca962add63189330fb3
    images:
      - {name: flannel, reference: "ghcr.io/flannel-io/flannel:v{version}"}
      - {name: flannel-cni-plugin, reference: "ghcr.io/flannel-io/flannel-cni-plugin:v1.10.0-flannel1"}
  - name: metallb
    version: 0.16.2
    checkedAgainst: metallb/metallb `config/manifests/metallb-native.yaml` and `website/content/installation/_index.md`
    files:
      - url: https://raw.githubusercontent.com/metallb/metallb/v{version}/config/manifests/metallb-native.yaml
        pins:
          0.16.2: sha256:e5f7c268f114c446dc60aaad71b7cabf861f637743e033e354d7d48592807c6d
    images:
      - {name: controller, reference: "quay.io/metallb/controller:v{version}"}
      - {name: speaker, reference: "quay.io/metallb/speaker:v{version}"}
  - name: traefik
    # Earlier 3.7 releases let requests past authentication in the ingress-nginx provider.
    version: 3.7.15
    checkedAgainst: docker-library/official-images `library/traefik`
    images:
      - {name: traefik, reference: "docker.io/library/traefik:v{version}"}
  - name: busybox
    version: 1.37.0
    checkedAgainst: docker-library/official-images `library/busybox`
    images:
      - {name: busybox, reference: "docker.io/library/busybox:{version}"}
