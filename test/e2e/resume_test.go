//go:build e2e && linux

package e2e

import (
	"os"
	"testing"
	"time"
)

// TestResume cuts apply short again and again. Its file has a worker first, and no name, subnet, port or range of the demo's.
func TestResume(t *testing.T) {
	s := newSite(t, `name: e2e-resume
ssh: {user: ops}
hosts:
  - {name: Zulu.Rack-1, address: 10.77.3.200, role: worker, labels: {disk: ssd, node-role.kubernetes.io/edge: ""}, taints: ["site=edge:PreferNoSchedule"]}
  - {name: kilo, address: 10.77.3.9, role: control-plane}
  - {name: alpha, address: 10.77.3.130, role: control-plane}
  - {name: mike, address: 10.77.3.31, role: control-plane}
controlPlane: {endpoint: "api.example.test:8443", vipAddress: 10.77.3.250, certificateNames: [k8s.example.test]}
network: {podCIDR: 172.28.0.0/20, serviceCIDR: 172.29.4.0/22, proxyMode: nftables, flannel: {vni: 4096, port: 4789}}
loadBalancer: {pools: [{name: lan, addresses: [10.77.3.64/30]}]}
manifests: [apps]
`).withDemoApps().up()
	const worker = "zulu.rack-1"
	kill := func(s site) func(*os.Process) { return func(p *os.Process) { s.check(p.Kill()) } }
	var identity string

	s.step("Ctrl-C stops it cleanly", func(s site) {
		got := s.applyUntil(`Install containerd \.\.\.`, func(p *os.Process) { s.check(p.Signal(os.Interrupt)) })
		s.contains(s.expect(1, got, nil).String(), "Install containerd stopped", "interrupted", "Run apply again")
	})
	s.step("killed while it loads images", func(s site) { s.applyUntil(`Install tools done`, kill(s)) })
	s.step("the first host loses power during kubeadm init", func(s site) {
		got := s.applyUntil(`kilo: Create the control plane \.\.\.`, func(*os.Process) {
			s.awaitOn("kilo", "test -d /var/lib/etcd/member")
			s.lab("reboot", "kilo")
		})
		s.contains(s.expect(1, got, nil).stderr, "kilo: Create the control plane")
	})
	s.step("killed during kubeadm init, which goes on alone", func(s site) {
		got := s.applyUntil(`kilo: Create the control plane \.\.\.`, func(p *os.Process) {
			s.awaitOn("kilo", "pgrep -f 'kubeadm init'")
			s.check(p.Kill())
		})
		s.contains(got.stdout, "what an unfinished run left")
		s.sh("kilo", "ls -d /var/lib/slipway/aside/*/member")
		s.awaitOn("kilo", "test -e /etc/slipway/member.yaml")
		identity = s.identity("kilo")
	})
	s.step("a join dies after its etcd has been added", func(s site) {
		got := s.applyUntil(`alpha: Join the control plane \.\.\.`, func(p *os.Process) {
			s.awaitOn("alpha", "test -d /var/lib/etcd/member")
			s.check(p.Kill())
			s.lab("reboot", "alpha")
		})
		s.contains(got.stdout, "to the cluster e2e-resume")
		s.sh("alpha", "test -e /etc/slipway/member.unfinished.yaml")
		s.awaitOn("kilo", "kubectl get --raw /readyz")
	})
	s.step("killed during the add-ons", func(s site) {
		// The plan names the member by its address if the reboot came before its etcd had published a name.
		s.contains(s.applyUntil(`Start MetalLB \.\.\.`, kill(s)).stdout, "- etcd member ", "alpha: Remove the etcd member done")
	})
	s.step("killed during verify", func(s site) {
		s.applyUntil(`^Verifying`, func(p *os.Process) {
			s.awaitOn("kilo", "kubectl get namespace slipway-verify")
			s.check(p.Kill())
		})
	})
	s.step("it ends in the same cluster", func(s site) {
		s.equal(decode[checks](s, s.slipway(0, "apply", "-o", "json").stdout).results(), allPassed)
		s.equal(s.identity("mike"), identity)
		s.isWhole("kilo", "alpha", "mike")
		s.servesApps(s.status().Ingress, 10*time.Second)
	})
	s.step("the file's own values hold", func(s site) {
		s.contains(s.sh("kilo", `kubectl -n demo get pods,services -o wide`), " 172.28.", " 172.29.", worker)
		s.contains(s.sh(worker, `ip -details link show flannel.4096; nft list tables`), "dstport 4789", "table ip kube-proxy")
		s.sh("mike", `kubectl --tls-server-name k8s.example.test --server https://10.77.3.250:8443 get --raw /readyz`)
	})
	s.longStep("labels and taints follow the file, and others stay", func(s site) {
		const marks = `kubectl get node ` + worker + ` -o jsonpath='{.metadata.labels.disk} {.metadata.labels.mine} {.spec.taints[*].key}'`
		s.sh("kilo", "kubectl label node "+worker+" mine=kept")
		s.equal(s.sh("kilo", marks), "ssd kept site")
		s.edit("cluster.yaml", `disk: ssd, node-role.kubernetes.io/edge: ""}, taints: ["site=edge:PreferNoSchedule"]`, "}")
		s.contains(s.slipway(0, "apply").stdout, "-label disk=ssd", "-taint site=edge:PreferNoSchedule")
		s.equal(s.sh("kilo", marks), "kept")
	})
	s.step("what cannot change on a live cluster is refused", func(s site) {
		for _, change := range [][4]string{
			{"172.28.0.0/20", "172.27.0.0/20", "not-supported", "The pod range is 172.28.0.0/20"},
			{"network: {", "network: {cni: none, ", "not-supported", "The pod network is flannel"},
			{"vni: 4096, port: 4789", "backend: host-gw", "not-supported", "the back end vxlan"},
			{"ssh:", "kubernetes: {version: 1.36.0}\nssh:", "version-unsupported", "skip a minor"},
			{"name: mike", "name: oscar", "not-supported", "joined as the control-plane mike"},
		} {
			undo := s.edit("cluster.yaml", change[0], change[1])
			s.contains(s.refused(change[2], "apply"), change[3])
			undo()
		}
	})
}
