# Your own balancer passes the endpoint on to port 6443 of each control-plane host.
apiVersion: slipway/v1
kind: Cluster
name: own-balancer
ssh: {user: ubuntu}
hosts:
  - {name: cp1, address: 192.168.64.11, role: control-plane}
  - {name: cp2, address: 192.168.64.12, role: control-plane}
  - {name: cp3, address: 192.168.64.13, role: control-plane}
  - {name: w1, address: 192.168.64.21, role: worker}
controlPlane: {endpoint: "api.example.com:443", vip: none}
