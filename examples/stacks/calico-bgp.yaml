# Calico with no tunnel: a router learns the pods' addresses.
apiVersion: slipway/v1
kind: Cluster
name: calico-bgp
ssh: {user: ubuntu}
hosts:
  - {name: cp1, address: 192.168.64.11, role: control-plane}
  - {name: w1, address: 192.168.64.21, role: worker}
network:
  cni: calico
  calico:
    encapsulation: none
    bgp: {asn: 64512, peers: [{address: 192.168.64.1, asn: 64500}]}
