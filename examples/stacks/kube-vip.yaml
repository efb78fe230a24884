# kube-vip holds the API's address.
apiVersion: slipway/v1
kind: Cluster
name: kube-vip
ssh: {user: ubuntu}
hosts:
  - {name: cp1, address: 192.168.64.11, role: control-plane}
  - {name: cp2, address: 192.168.64.12, role: control-plane}
  - {name: cp3, address: 192.168.64.13, role: control-plane}
  - {name: w1, address: 192.168.64.21, role: worker}
controlPlane: {endpoint: 192.168.64.10, vip: kube-vip}
