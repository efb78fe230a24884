# Every add-on, the Gateway API, and two Helm charts.
apiVersion: slipway/v1
kind: Cluster
name: addons
ssh: {user: ubuntu}
hosts:
  - {name: cp1, address: 192.168.64.11, role: control-plane}
  - {name: w1, address: 192.168.64.21, role: worker}
network: {proxyMode: nftables}
loadBalancer:
  pools: [{name: default, addresses: [192.168.64.180-192.168.64.189]}]
ingress: {gateway: true}
addons: [metrics-server, local-path, cert-manager]
charts:
  - {name: greeter, chart: greeter, values: {greeting: Hello from a chart}}
  - {name: shop, chart: "oci://registry.example.com/charts/shop", version: 1.2.3}
