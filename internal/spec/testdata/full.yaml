# Every field of the format slipway/v1. Later releases must go on reading this file.
apiVersion: slipway/v1
kind: Cluster
name: home
kubernetes:
  distribution: kubeadm
  version: 1.34.3
  patches:
    kubeadm:
      apiServer:
        extraArgs: [{name: example-client-secret, value: client-secret-value}]
    kubelet: {maxPods: 200}
    kubeProxy: {metricsBindAddress: "0.0.0.0:10249"}
    k3s: {agent-token: k3s-token-value}
ssh: {user: ubuntu, port: 2222, identityFile: keys/id_ed25519}
hosts:
  - {name: cp1, address: 192.168.64.11, role: control-plane}
  - {name: cp2, address: 192.168.64.12, role: control-plane, ssh: {address: cp2.example.com}}
  - {name: cp3, address: 192.168.64.13, role: control-plane}
  - {name: w1, address: 192.168.64.21, role: worker, labels: {disk: ssd}, taints: ["gpu=yes:NoSchedule"]}
  - {name: win1, address: 192.168.64.31, role: worker, os: windows, ssh: {user: Administrator}}
controlPlane:
  endpoint: api.example.com:6443
  vipAddress: 192.168.64.10
  certificateNames: [k8s.example.com]
network:
  cni: flannel
  podCIDR: 10.244.0.0/16
  serviceCIDR: 10.96.0.0/12
  proxyMode: nftables
  flannel: {backend: vxlan}
  calico: {encapsulation: none, bgp: {asn: 64512, peers: [{address: 192.168.64.1, asn: 64513}]}}
loadBalancer:
  pools:
    - name: default
      addresses: [192.168.64.180-192.168.64.189, 192.168.64.192/30, 192.168.64.200]
  bgp: {asn: 64512, peers: [{address: 192.168.64.2, asn: 64513}]}
addons: [metrics-server, local-path]
manifests: [apps/]
registries:
  - {name: docker.io, mirrors: ["https://mirror.example.com"]}
proxy: {https: "http://me:p%40ss-word@proxy.example.com:3128", noProxy: [.example.com]}
versions: {containerd: 2.3.7}
waive: [even-control-plane]
