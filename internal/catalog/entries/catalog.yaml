# What Slipway downloads. {version} and {arch} are filled in, and {-arch} but for amd64. docs/downloads.md is made from this file.

# The newest minor release that the lab has run.
default: 1.37.4

# CoreDNS is the one that each kubeadm pins, as plain 'kubeadm upgrade' refuses one that it does not know.
# etcd is the newest patch of the minor release that it pins.
releases:
  - {kubernetes: 1.33.13, endOfLife: "2026-06-28", versions: {etcd: 3.5.37, coredns: 1.12.0, pause: 3.10.1, crictl: 1.33.0, metrics-server: 0.8.1}}
  - {kubernetes: 1.34.13, endOfLife: "2026-10-27", versions: {etcd: 3.6.18, coredns: 1.12.1, pause: 3.10.1, crictl: 1.34.0, metrics-server: 0.9.2}}
  - {kubernetes: 1.35.12, endOfLife: "2027-02-28", versions: {etcd: 3.6.18, coredns: 1.13.1, pause: 3.10.1, crictl: 1.35.0, metrics-server: 0.9.2}}
  - {kubernetes: 1.36.8, endOfLife: "2027-06-28", versions: {etcd: 3.6.18, coredns: 1.14.2, pause: 3.10.2, crictl: 1.36.0, metrics-server: 0.9.2}}
  - {kubernetes: 1.37.4, endOfLife: "2027-10-28", versions: {etcd: 3.7.5, coredns: 1.14.6, pause: 3.10.2, crictl: 1.37.0, metrics-server: 0.9.2, k3s: 1.37.2+k3s1}}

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
    windows:
      files:
        - {url: "https://dl.k8s.io/release/v{version}/bin/windows/{arch}/kubeadm.exe", checksums: kubeadm.exe.sha256}
        - {url: "https://dl.k8s.io/release/v{version}/bin/windows/{arch}/kubelet.exe", checksums: kubelet.exe.sha256}
        - {url: "https://dl.k8s.io/release/v{version}/bin/windows/{arch}/kube-proxy.exe", checksums: kube-proxy.exe.sha256}
  - name: k3s
    checkedAgainst: k3s-io/k3s `install.sh` and `.github/workflows/release.yml`; k3s-io/docs `docs/add-ons/import-images.md`
    files:
      - {url: "https://github.com/k3s-io/k3s/releases/download/v{version}/k3s{-arch}", checksums: "sha256sum-{arch}.txt", name: k3s}
      - {url: "https://github.com/k3s-io/k3s/releases/download/v{version}/k3s-airgap-images-{arch}.tar.zst", checksums: "sha256sum-{arch}.txt", name: k3s-airgap-images.tar.zst}
  - name: containerd
    version: 2.3.9
    checkedAgainst: containerd/containerd `Makefile`, targets `static-release` and `releases/$(RELEASE).tar.gz`
    files:
      # The other build needs glibc 2.35, which RHEL 9 lacks.
      - url: https://github.com/containerd/containerd/releases/download/v{version}/containerd-static-{version}-linux-{arch}.tar.gz
        checksums: containerd-static-{version}-linux-{arch}.tar.gz.sha256sum
        members: [bin/containerd, bin/containerd-shim-runc-v2, bin/ctr]
    windows:
      files:
        - url: https://github.com/containerd/containerd/releases/download/v{version}/containerd-{version}-windows-{arch}.tar.gz
          checksums: containerd-{version}-windows-{arch}.tar.gz.sha256sum
          members: [bin/containerd.exe, bin/containerd-shim-runhcs-v1.exe, bin/ctr.exe]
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
    windows:
      files:
        - url: https://github.com/containernetworking/plugins/releases/download/v{version}/cni-plugins-windows-{arch}-v{version}.tgz
          checksums: cni-plugins-windows-{arch}-v{version}.tgz.sha256
          members: [host-local.exe, win-overlay.exe]
  - name: crictl
    checkedAgainst: kubernetes-sigs/cri-tools `hack/release.sh`
    files:
      - url: https://github.com/kubernetes-sigs/cri-tools/releases/download/v{version}/crictl-v{version}-linux-{arch}.tar.gz
        checksums: crictl-v{version}-linux-{arch}.tar.gz.sha256
        members: [crictl]
    windows:
      files:
        - url: https://github.com/kubernetes-sigs/cri-tools/releases/download/v{version}/crictl-v{version}-windows-{arch}.tar.gz
          checksums: crictl-v{version}-windows-{arch}.tar.gz.sha256
          members: [crictl.exe]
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
    windows:
      images:
        - {name: pause, reference: "registry.k8s.io/pause:{version}"}
  - name: keepalived
    version: 2.3.4
    checkedAgainst: kubernetes/kubeadm `docs/ha-considerations.md`, which names this image; osixia/container-keepalived `Dockerfile`
    images:
      - {name: keepalived, reference: "docker.io/osixia/keepalived:{version}"}
  - name: flannel
    chosenBy: network.cni
    version: 0.28.11
    checkedAgainst: flannel-io/flannel `Documentation/kube-flannel.yml`, `Makefile` and `.github/workflows/release.yml`
    files:
      - url: https://raw.githubusercontent.com/flannel-io/flannel/v{version}/Documentation/kube-flannel.yml
        pins:
          0.28.4: sha256:0bd380eb4954227c903bdea96dc9254650badd2d45ebe31978a47c3ffe2e9727
          0.28.11: sha256:ce933683a1bcb3c128f6530ab35a4938e997dbbedb79aca962add63189330fb3
    images:
      - {name: flannel, reference: "ghcr.io/flannel-io/flannel:v{version}"}
      - {name: flannel-cni-plugin, reference: "ghcr.io/flannel-io/flannel-cni-plugin:v1.10.0-flannel1"}
    windows:
      files:
        # flannel publishes no checksum, and GitHub has one for each file of a release.
        - url: https://github.com/flannel-io/flannel/releases/download/v{version}/flanneld.exe
          checksums: https://api.github.com/repos/flannel-io/flannel/releases/tags/v{version}
  - name: kube-router
    # Releases before 2.7.0 rewrite other programs' ipsets. The test kit has 2.1.0, so use only flags that both know.
    version: 2.11.2
    checkedAgainst: cloudnativelabs/kube-router 2.11.1 `Dockerfile`, `pkg/options/options.go` and `daemonset/kube-router-firewall-daemonset.yaml`
    images:
      - {name: kube-router, reference: "docker.io/cloudnativelabs/kube-router:v{version}"}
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
    # Releases before 3.7.15 let requests past authentication in the ingress-nginx provider.
    version: 3.7.23
    checkedAgainst: docker-library/official-images `library/traefik`
    images:
      - {name: traefik, reference: "docker.io/library/traefik:v{version}"}
  - name: traefik-crds
    version: 3.7.9
    checkedAgainst: traefik/traefik `docs/content/reference/dynamic-configuration/kubernetes-crd-definition-v1.yml`
    files:
      - url: https://raw.githubusercontent.com/traefik/traefik/v{version}/docs/content/reference/dynamic-configuration/kubernetes-crd-definition-v1.yml
        pins:
          3.7.9: sha256:1d5e8558803804562238b0d4a57174aadd6d87c36e3c4c55199ebcc356a9406c
  - name: busybox
    version: 1.37.0
    checkedAgainst: docker-library/official-images `library/busybox`
    images:
      - {name: busybox, reference: "docker.io/library/busybox:{version}"}
  - name: agnhost
    version: 2.66.1
    checkedAgainst: kubernetes/kubernetes `test/utils/image/manifest.go` and `test/images/agnhost/BASEIMAGE`
    windows:
      images:
        - {name: agnhost, reference: "registry.k8s.io/e2e-test-images/agnhost:{version}"}
  - name: kube-vip
    version: 1.2.4
    checkedAgainst: kube-vip/kube-vip `pkg/kubevip/config_generator.go`
    images:
      - {name: kube-vip, reference: "ghcr.io/kube-vip/kube-vip:v{version}"}
  - name: calico
    chosenBy: network.cni
    version: 3.32.1
    checkedAgainst: projectcalico/calico `manifests/tigera-operator.yaml`; tigera/operator `pkg/components/calico.go` and `images.go`
    files:
      - url: https://raw.githubusercontent.com/projectcalico/calico/v{version}/manifests/tigera-operator.yaml
        pins:
          3.32.1: sha256:f18e073794207d372606bc3ea6f8fd73972f86d6828f4ba666dfe0d4aa8ab07f
      - url: https://raw.githubusercontent.com/projectcalico/calico/v{version}/manifests/operator-crds.yaml
        pins:
          3.32.1: sha256:192f8b2d934ef24b62e86b7e1a6e1762d1c8af26a916f78057bc13fa5ed60f71
    images:
      - {name: operator, reference: "quay.io/tigera/operator:v1.42.3"}
      - {name: node, reference: "quay.io/calico/node:v{version}"}
      - {name: cni, reference: "quay.io/calico/cni:v{version}"}
      - {name: typha, reference: "quay.io/calico/typha:v{version}"}
      - {name: kube-controllers, reference: "quay.io/calico/kube-controllers:v{version}"}
      - {name: apiserver, reference: "quay.io/calico/apiserver:v{version}"}
    windows:
      images:
        - {name: node-windows, reference: "quay.io/calico/node-windows:v{version}"}
        - {name: cni-windows, reference: "quay.io/calico/cni-windows:v{version}"}
  - name: ingress-nginx
    version: 1.15.1
    checkedAgainst: kubernetes/ingress-nginx `deploy/static/provider/baremetal/deploy.yaml`
    files:
      - url: https://raw.githubusercontent.com/kubernetes/ingress-nginx/controller-v{version}/deploy/static/provider/baremetal/deploy.yaml
        pins:
          1.15.1: sha256:16b9b62df45b8ed8f1ecaed0341d583b3360e4b63c41fe00413f6a1fa2f95bec
    images:
      - {name: controller, reference: "registry.k8s.io/ingress-nginx/controller:v{version}"}
      - {name: kube-webhook-certgen, reference: "registry.k8s.io/ingress-nginx/kube-webhook-certgen:v1.6.9"}
  - name: gateway-api
    version: 1.6.3
    checkedAgainst: kubernetes-sigs/gateway-api `config/crd/standard`; traefik/traefik `pkg/provider/kubernetes/gateway/client.go`
    files:
      - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/v{version}/config/crd/standard/gateway.networking.k8s.io_gatewayclasses.yaml
        pins:
          1.6.3: sha256:d32070cb6930273a07c5ca183135712b1918cc140c6d9b6cef441cdf0e562345
      - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/v{version}/config/crd/standard/gateway.networking.k8s.io_gateways.yaml
        pins:
          1.6.3: sha256:905c89d8fefaab9088bf9d0a8d47ebd7ec4e653a914d4bfaa575a7716f07a828
      - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/v{version}/config/crd/standard/gateway.networking.k8s.io_httproutes.yaml
        pins:
          1.6.3: sha256:a89d17ff5ed060fa0eac015524f9252bb291f616412c13ac8cb952ed9c25c5ad
      - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/v{version}/config/crd/standard/gateway.networking.k8s.io_grpcroutes.yaml
        pins:
          1.6.3: sha256:a96b307008290c194ad346f9bb9346dd560c12e4d4e7dfbdbe7d2fb5e812d62e
      - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/v{version}/config/crd/standard/gateway.networking.k8s.io_tlsroutes.yaml
        pins:
          1.6.3: sha256:b9277b755ee0f33dd245d3497ba842922ff2e2efe5070b0911e58d072d55ed9c
      - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/v{version}/config/crd/standard/gateway.networking.k8s.io_referencegrants.yaml
        pins:
          1.6.3: sha256:ff8db85aaacc91fb4096975afb5782540572bf2f04842a258094cd7f50c7f38a
      - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/v{version}/config/crd/standard/gateway.networking.k8s.io_backendtlspolicies.yaml
        pins:
          1.6.3: sha256:d9824b82db284bdea67d2eb0297952be51e0e7a394f02daef0d6f3fefa5d01c0
  - name: metrics-server
    chosenBy: addons
    checkedAgainst: kubernetes-sigs/metrics-server `manifests/base` and `manifests/components/release`
    files:
      - url: https://raw.githubusercontent.com/kubernetes-sigs/metrics-server/v{version}/manifests/base/deployment.yaml
        pins:
          0.8.1: sha256:18970227f17d0c6cb8e7a4a1cdde847117703afd3b0777badf8a006cfea252c2
          0.9.0: sha256:18970227f17d0c6cb8e7a4a1cdde847117703afd3b0777badf8a006cfea252c2
          0.9.1: sha256:18970227f17d0c6cb8e7a4a1cdde847117703afd3b0777badf8a006cfea252c2
          0.9.2: sha256:18970227f17d0c6cb8e7a4a1cdde847117703afd3b0777badf8a006cfea252c2
      - url: https://raw.githubusercontent.com/kubernetes-sigs/metrics-server/v{version}/manifests/base/service.yaml
        pins:
          0.8.1: sha256:1ce19a57f4769906255c3410a38a01fb0f803e21976ce160f506a90638cbb5c7
          0.9.0: sha256:1ce19a57f4769906255c3410a38a01fb0f803e21976ce160f506a90638cbb5c7
          0.9.1: sha256:1ce19a57f4769906255c3410a38a01fb0f803e21976ce160f506a90638cbb5c7
          0.9.2: sha256:1ce19a57f4769906255c3410a38a01fb0f803e21976ce160f506a90638cbb5c7
      - url: https://raw.githubusercontent.com/kubernetes-sigs/metrics-server/v{version}/manifests/base/rbac.yaml
        pins:
          0.8.1: sha256:510be174d47ae7d05ae6908ccb7ca7111008f18b5d1a920ebc6de6582c23b854
          0.9.0: sha256:510be174d47ae7d05ae6908ccb7ca7111008f18b5d1a920ebc6de6582c23b854
          0.9.1: sha256:510be174d47ae7d05ae6908ccb7ca7111008f18b5d1a920ebc6de6582c23b854
          0.9.2: sha256:510be174d47ae7d05ae6908ccb7ca7111008f18b5d1a920ebc6de6582c23b854
      - url: https://raw.githubusercontent.com/kubernetes-sigs/metrics-server/v{version}/manifests/base/apiservice.yaml
        pins:
          0.8.1: sha256:03266df7891b56dfffebb855a031b524ed20c6736846417ccd491dd91c6c0ec3
          0.9.0: sha256:03266df7891b56dfffebb855a031b524ed20c6736846417ccd491dd91c6c0ec3
          0.9.1: sha256:03266df7891b56dfffebb855a031b524ed20c6736846417ccd491dd91c6c0ec3
          0.9.2: sha256:03266df7891b56dfffebb855a031b524ed20c6736846417ccd491dd91c6c0ec3
    images:
      - {name: metrics-server, reference: "registry.k8s.io/metrics-server/metrics-server:v{version}"}
  - name: local-path
    chosenBy: addons
    version: 0.0.37
    checkedAgainst: rancher/local-path-provisioner `deploy/local-path-storage.yaml`
    files:
      - url: https://raw.githubusercontent.com/rancher/local-path-provisioner/v{version}/deploy/local-path-storage.yaml
        pins:
          0.0.37: sha256:9781b39c24f3f651bd6d6e41b561e04e4904bbdb6d4f8c7a6009df3a702dcd65
    images:
      - {name: local-path, reference: "docker.io/rancher/local-path-provisioner:v{version}"}
  - name: cert-manager
    chosenBy: addons
    version: 1.21.3
    checkedAgainst: cert-manager/cert-manager `deploy/charts/cert-manager`, its `README.template.md` and `values.yaml`
    chart: oci://quay.io/jetstack/charts/cert-manager
    images:
      - {name: controller, reference: "quay.io/jetstack/cert-manager-controller:v{version}"}
      - {name: webhook, reference: "quay.io/jetstack/cert-manager-webhook:v{version}"}
      - {name: cainjector, reference: "quay.io/jetstack/cert-manager-cainjector:v{version}"}
      - {name: acmesolver, reference: "quay.io/jetstack/cert-manager-acmesolver:v{version}"}
