//go:build e2e && linux

package e2e

import (
	"testing"
	"time"
)

func long(t *testing.T) {
	if testing.Short() {
		t.Skip("'make e2e' runs this")
	}
}

func TestFiveControlPlanesAndNoWorker(t *testing.T) {
	long(t)
	s := newSite(t, `name: e2e-five
hosts:
  - {name: a, address: 10.9.0.2, role: control-plane}
  - {name: b, address: 10.9.0.3, role: control-plane}
  - {name: c, address: 10.9.0.4, role: control-plane}
  - {name: d, address: 10.9.0.5, role: control-plane}
  - {name: e, address: 10.9.0.6, role: control-plane}
controlPlane: {endpoint: 10.9.0.100}
network: {flannel: {backend: host-gw}}
loadBalancer: {pools: [{name: one, addresses: [10.9.0.200]}, {name: two, addresses: [10.9.0.210-10.9.0.212]}]}
manifests: [apps]
`).withDemoApps().up()
	s.equal(decode[checks](s, s.slipway(0, "apply", "-o", "json").stdout).results(), allPassed)
	s.servesApps(s.status().Ingress, 10*time.Second)
	identity := s.identity("c")
	s.lab("wipe", "a", "d")
	s.slipway(0, "apply")
	s.equal(s.identity("a"), identity)
	s.isWhole("a", "b", "c", "d", "e")
}

// The hosts also forbid SSH forwarding, and the ingress has no pool.
func TestOutsideBalancerAndGrowth(t *testing.T) {
	long(t)
	const third = "  - {name: w2, address: 10.9.1.6, role: worker, taints: [\"gpu:NoExecute\"]}\n"
	s := newSite(t, `name: e2e-balanced
hosts:
  - {name: cp, address: 10.9.1.2, role: control-plane}
  - {name: w1, address: 10.9.1.5, role: worker}
`+third+`controlPlane: {endpoint: "10.9.1.100:443", vip: none}
ingress: {controller: traefik}
manifests: [apps]
`).withDemoApps().up()
	s.sh("cp", "echo 'AllowTcpForwarding no' >/etc/ssh/sshd_config.d/a.conf; systemctl restart ssh")
	restore := s.edit("cluster.yaml", third, "")
	const results = "api=passed pods=passed pod-to-pod=passed service=passed dns=passed node-port=passed load-balancer=skipped " +
		"ingress=passed network-policy=passed"
	s.equal(decode[checks](s, s.slipway(0, "apply", "-o", "json").stdout).results(), results)
	s.servesApps(s.status().Ingress, 10*time.Second)
	restore()
	s.equal(decode[checks](s, s.slipway(0, "apply", "-o", "json").stdout).results(), results)
	s.isWhole("cp")
}

func TestNoPodNetwork(t *testing.T) {
	long(t)
	s := newSite(t, "name: e2e-bare\nhosts: [{name: solo, address: 10.9.2.2, role: control-plane}]\nnetwork: {cni: none}\nmanifests: [apps]\n").
		withDemoApps().up()
	s.contains(s.slipway(0, "apply").stdout, "skipped  pods", "install yours")
	s.sh("solo", `echo '{"cniVersion": "1.0.0", "name": "own", "plugins": [{"type": "bridge", "isDefaultGateway": true, "hairpinMode": true,
		"ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}' >/etc/cni/net.d/10-own.conflist; `+
		`kubectl wait --for=condition=Ready node/solo --timeout=60s`)
	s.contains(s.slipway(0, "apply").stdout, "Apply the manifests", "passed   service", "passed   dns")
}
