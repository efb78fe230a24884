# One pool that a router learns, and one on the LAN for Services that ask for it.
apiVersion: slipway/v1
kind: Cluster
name: metallb-bgp
ssh: {user: ubuntu}
hosts:
  - {name: cp1, address: 192.168.64.11, role: control-plane}
  - {name: w1, address: 192.168.64.21, role: worker}
loadBalancer:
  bgp:
    asn: 64512
    peers: [{address: 192.168.64.1, asn: 64500, passwordEnv: BGP_PASSWORD}]
  pools:
    - {name: routed, addresses: [10.200.0.0/24]}
    - {name: lan, addresses: [192.168.64.180-192.168.64.189], announce: layer2, interfaces: [eth0], autoAssign: false}
