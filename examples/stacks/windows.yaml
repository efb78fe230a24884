# A Windows worker beside a Linux one, with IIS behind the ingress.
apiVersion: slipway/v1
kind: Cluster
name: mixed
ssh: {user: ubuntu}
hosts:
  - {name: cp1, address: 192.168.64.11, role: control-plane}
  - {name: w1, address: 192.168.64.21, role: worker}
  - {name: win1, address: 192.168.64.31, role: worker, os: windows, ssh: {user: Administrator}}
loadBalancer:
  pools: [{name: default, addresses: [192.168.64.180-192.168.64.189]}]
manifests: [iis/]
