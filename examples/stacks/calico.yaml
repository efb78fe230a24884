# Calico with VXLAN, which enforces NetworkPolicy.
apiVersion: slipway/v1
kind: Cluster
name: calico
ssh: {user: ubuntu}
hosts:
  - {name: cp1, address: 192.168.64.11, role: control-plane}
  - {name: w1, address: 192.168.64.21, role: worker}
network: {cni: calico}
loadBalancer:
  pools: [{name: default, addresses: [192.168.64.180-192.168.64.189]}]
