//go:build e2e && linux

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

const smallQuota = `etcd: {local: {extraArgs: [{name: quota-backend-bytes, value: "33554432"}]}}`

// TestBrokenIsNotHealthy breaks a cluster by hand. Each time status and doctor must fail, and the fix that they print must work.
func TestBrokenIsNotHealthy(t *testing.T) {
	long(t)
	s := newSite(t, `name: e2e-health
hosts:
  - {name: cp1, address: 10.8.0.11, role: control-plane}
  - {name: cp2, address: 10.8.0.12, role: control-plane}
  - {name: w1, address: 10.8.0.21, role: worker}
controlPlane: {endpoint: 10.8.0.10}
loadBalancer: {pools: [{name: lan, addresses: [10.8.0.100/30]}]}
ingress: {controller: none}
manifests: [plain.yaml]
charts: [{name: tiny, chart: tiny}]
kubernetes:
  patches:
    kubeadm:
      `+smallQuota+"\n")
	s.write("plain.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}}\n")
	s.write("tiny/Chart.yaml", "{apiVersion: v2, name: tiny, version: 1.0.0}\n")
	s.write("tiny/templates/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: charted}\n")
	s.up().slipway(0, "apply")
	s.slipway(0, "status")

	s.step("objects are deleted", func(s site) {
		s.sh("cp1", `kubectl -n kube-flannel delete daemonset kube-flannel-ds; kubectl delete configmap plain
			kubectl -n tiny delete configmap charted; kubectl delete namespace metallb-system --timeout=2m`)
		s.contains(s.isBroken("cni-missing", "lacks DaemonSet kube-flannel/kube-flannel-ds"), "metallb-system/speaker", "ConfigMap plain", "ConfigMap charted")
		s.applyMends()
	})
	s.step("history fills etcd", func(s site) {
		s.sh("cp1", fillEtcd("/test/same", 1_000_000))
		s.isBroken("etcd-alarm", "NOSPACE")
		s.applyMends()
		s.equal(s.sh("cp2", "etcdctl get /test/same --print-value-only | wc -c"), "1000001")
	})
	s.step("live data fills etcd", func(s site) {
		const count = "etcdctl get /test/ --prefix --keys-only | grep -c ."
		const shrink = `etcdctl compaction --physical "$(etcdctl endpoint status -w fields | awk '/"Revision"/ {print $3}')"
			etcdctl defrag --cluster --command-timeout=1m; etcdctl alarm disarm`
		// Each write leaves free pages behind, so it takes rounds of ever smaller values until nearly all of the file is live.
		s.sh("cp1", strings.Join([]string{
			fillEtcd("/test/large$n", 1_000_000), shrink, fillEtcd("/test/medium$n", 200_000), shrink, fillEtcd("/test/small$n", 40_000),
		}, "\n"))
		keys := s.sh("cp1", count)
		s.isBroken("etcd-alarm", "NOSPACE")
		advice := s.slipway(1, "apply").stderr
		s.contains(advice, "of live data", "kubernetes.patches.kubeadm")
		s.edit("cluster.yaml", smallQuota, regexp.MustCompile(`etcd: \{.*\}`).FindString(advice))
		s.applyMends()
		s.equal(s.sh("cp2", count), keys)
	})
	s.step("a Node is deleted, and its kubelet restarted", func(s site) {
		// The new Node may get either range, so the test chooses.
		const node = `echo '{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "w1"}, "spec": {"podCIDR": "%s"}}' | kubectl create -f -`
		old := s.sh("cp1", "kubectl get node w1 -o jsonpath='{.spec.podCIDR}'")
		for _, next := range [][2]string{{old, "that flannel has not announced"}, {"10.244.200.0/24", "with the pod range 10.244.200.0/24"}} {
			s.sh("cp1", "kubectl delete node w1")
			s.isBroken("node-missing", "The Node of w1 has been deleted")
			s.sh("cp1", fmt.Sprintf(node, next[0]))
			s.sh("w1", "systemctl restart kubelet")
			s.isBroken("pod-range-stale", "w1 has a new Node "+next[1])
			s.applyMends()
		}
	})
	s.step("the VIP's holder is reset by hand", func(s site) {
		holder := s.vipHolder()
		s.sh(holder, "kubeadm reset --force")
		s.isBroken("node-missing", holder+" has been reset")
		s.applyMends()
		s.isWhole("cp1", "cp2")
	})
	s.step("kubeadm's add-ons are deleted", func(s site) {
		s.sh("cp1", "kubectl -n kube-system delete daemonset/kube-proxy deployment/coredns --cascade=foreground")
		s.contains(s.slipway(1, "status").stdout, "addon kube-proxy", "addon coredns")
		for _, found := range s.diagnose("doctor", "--no-probes").unusual() {
			if strings.HasPrefix(found.Command, "kubeadm") {
				s.runCommand(found, "cp1")
			}
		}
		s.awaitHealthy()
	})
	s.step("a worker is off", func(s site) {
		s.lab("stop", "w1")
		first := s.firstIs(fault{rule: "host-unreachable", says: "w1"}, "doctor", "--no-probes")
		s.contains(first.Fix, "maintenance: true")
		s.edit("cluster.yaml", "role: worker", "role: worker, maintenance: true")
		s.awaitOn("cp1", "kubectl get node w1 | grep NotReady")
		s.slipway(0, "status")
	})
}

// fillEtcd writes until etcd refuses, and fails if that raised no alarm.
func fillEtcd(key string, size int) string {
	return fmt.Sprintf(`head -c %d /dev/zero | tr '\0' x >/root/value
		for n in $(seq 200); do etcdctl put %s </root/value >/dev/null 2>&1 || ! etcdctl alarm list | grep -q NOSPACE || break; done
		etcdctl alarm list | grep NOSPACE`, size, key)
}

// isBroken expects status and doctor to name a fault first, and apply as its fix. It returns all that status prints.
func (s site) isBroken(rule, says string) (shown string) {
	s.Helper()
	s.eventually(time.Minute, func() error {
		got := s.run(inLab([]string{"status"})...)
		_, problems, _ := strings.Cut(got.stdout, "Problem: ")
		first, _, _ := strings.Cut(problems, "\n")
		if shown = got.stdout; got.code != 1 || !strings.Contains(first, says) || !strings.Contains(first, "Run 'slipway apply'") {
			return fmt.Errorf("status should fail and first say %q, and ends with %d:\n%s", says, got.code, got)
		}
		return nil
	})
	s.Log(shown)
	s.contains(s.firstIs(fault{rule: rule, says: says}, "doctor").Fix, "Run 'slipway apply'")
	return shown
}

func (s site) applyMends() {
	s.Helper()
	s.slipway(0, "apply")
	s.slipway(0, "status")
}
