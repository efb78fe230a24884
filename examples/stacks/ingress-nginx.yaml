# The last release of ingress-nginx, which is retired.
apiVersion: slipway/v1
kind: Cluster
name: ingress-nginx
ssh: {user: ubuntu}
hosts:
  - {name: cp1, address: 192.168.64.11, role: control-plane}
  - {name: w1, address: 192.168.64.21, role: worker}
loadBalancer:
  pools: [{name: default, addresses: [192.168.64.180-192.168.64.189]}]
ingress: {controller: nginx}
