//go:build e2e && linux

package e2e

import (
	"testing"
	"time"
)

func TestSettingsOfOneHost(t *testing.T) {
	long(t)
	s := newSite(t, `name: e2e-one-host
kubernetes: {patches: {kubelet: {maxPods: 77}}}
hosts:
  - {name: cp1, address: 10.22.0.11, role: control-plane, workloads: true}
  - {name: w1, address: 10.22.0.21, role: worker, kubelet: {maxPods: 200}}
loadBalancer: {pools: [{name: lan, addresses: [10.22.0.100-10.22.0.101], autoAssign: false}]}
ingress: {address: 10.22.0.101}
manifests: [apps]
`).withDemoApps().up()
	const nodes = `kubectl get nodes -o jsonpath='{range .items[*]}{.metadata.name} {.status.capacity.pods} {.spec.taints[*].key};{end}'`
	s.step("each host has its own", func(s site) {
		s.slipway(0, "apply")
		s.equal(s.sh("cp1", nodes), "cp1 77 ;w1 200 ;")
		s.servesApps("10.22.0.101", 10*time.Second)
		s.isWhole("cp1")
	})
	s.step("the only worker is drained onto the control plane", func(s site) {
		s.contains(s.slipway(0, "reboot", "w1").stdout, "w1: Drain")
		s.equal(s.sh("cp1", `kubectl -n demo get pods -o jsonpath='{.items[*].spec.nodeName}' | xargs -n1 | sort -u`), "cp1")
	})
	s.step("both are taken back", func(s site) {
		s.edit("cluster.yaml", ", workloads: true", "")
		s.edit("cluster.yaml", ", kubelet: {maxPods: 200}", "")
		s.slipway(0, "apply")
		s.equal(s.sh("cp1", nodes), "cp1 77 node-role.kubernetes.io/control-plane;w1 77 ;")
		s.servesApps("10.22.0.101", 30*time.Second)
	})
}
