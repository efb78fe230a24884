# k3s with three servers, its own flannel and storage, and MetalLB in place of ServiceLB.
apiVersion: slipway/v1
kind: Cluster
name: k3s
kubernetes: {distribution: k3s}
ssh: {user: ubuntu}
hosts:
  - {name: cp1, address: 192.168.64.11, role: control-plane}
  - {name: cp2, address: 192.168.64.12, role: control-plane}
  - {name: cp3, address: 192.168.64.13, role: control-plane}
  - {name: w1, address: 192.168.64.21, role: worker}
controlPlane: {endpoint: 192.168.64.10}
loadBalancer:
  pools: [{name: default, addresses: [192.168.64.180-192.168.64.189]}]
