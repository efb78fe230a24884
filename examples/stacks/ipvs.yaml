# kube-proxy with IPVS. Strict ARP, which layer 2 then needs, follows by itself.
apiVersion: slipway/v1
kind: Cluster
name: ipvs
ssh: {user: ubuntu}
hosts:
  - {name: cp1, address: 192.168.64.11, role: control-plane}
  - {name: w1, address: 192.168.64.21, role: worker}
network: {proxyMode: ipvs}
loadBalancer:
  pools: [{name: default, addresses: [192.168.64.180-192.168.64.189]}]
