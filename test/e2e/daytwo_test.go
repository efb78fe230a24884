//go:build e2e && linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// entry is a host's line in the file. Its address follows from its name.
func entry(name string) string {
	number, role := name[len(name)-1:], "control-plane"
	if name[0] == 'w' {
		return fmt.Sprintf("  - {name: %s, address: 10.4.0.2%s, role: worker}\n", name, number)
	}
	return fmt.Sprintf("  - {name: %s, address: 10.4.0.1%s, role: %s}\n", name, number, role)
}

// layout is what varies in the file of these tests.
type layout struct{ version, hosts, more string }

const (
	withVIP  = "controlPlane: {endpoint: 10.4.0.10}\n"
	withPool = "loadBalancer: {pools: [{name: lan, addresses: [10.4.0.100-10.4.0.103]}]}\n"
	withApps = withVIP + withPool + "manifests: [apps]\n"
	ingress  = "10.4.0.100"
)

func (s site) lay(l layout) site {
	file := "apiVersion: slipway/v1\nkind: Cluster\nname: e2e-daytwo\nkubernetes:\n  version: " + l.version + "\nhosts:\n"
	for name := range strings.FieldsSeq(l.hosts) {
		file += entry(name)
	}
	s.write("cluster.yaml", file+l.more)
	return s
}

var upgraded = layout{"1.34.3", "cp1 cp2 cp3 w1 w2", withApps}

// TestDayTwo takes one cluster through the changes of its years.
func TestDayTwo(t *testing.T) {
	long(t)
	s := newSite(t, "").withDemoApps().lay(upgraded).up()
	// Each step starts from its own file, so that one can be run alone.
	step := func(l layout, name string, work func(site)) { s.lay(l).step(name, work) }
	first := layout{"1.33.4", "cp1 w1", withPool + "manifests: [apps]\n"}
	step(first, "one control-plane host grows to three behind a new VIP", grows)
	step(upgraded, "an upgrade loses no write", upgradesUnderLoad)
	step(upgraded, "settings follow the file, and only what changed restarts", reconfigures)
	step(upgraded, "a failed gate stops the run with the cluster serving", failsGate)
	step(upgraded, "a stuck drain names the pod and the budget, and reboot goes on once it may", rebootsInTurn)
	step(upgraded, "a host in maintenance blocks no change to the others", goesOnWithout)
	step(upgraded, "certificates are renewed, also after they have expired", renews)
	step(upgraded, "plain kubeadm works", takesPlainKubeadm)
	step(upgraded, "the first control-plane host is replaced", replacesFirst)
	replaced := layout{"1.34.3", "cp2 cp3 cp4 w1 w2", withApps}
	step(replaced, "restore needs every other copy stopped or declared gone", restoresWithoutQuorum)
	step(replaced, "restore onto blank hosts", func(s site) { s.restoresOntoBlank("cp2") })
	step(replaced, "a removal needs consent that names its volumes", removes)
	step(layout{"1.34.3", "cp2 cp3 cp4 w1", withApps}, "add-ons go, and the user's objects stay", prunesAddons)
	step(layout{"1.34.3", "cp2 cp3 cp4 w1", withApps}, "reset leaves what is not Slipway's", func(s site) { s.resets("w1") })
}

func grows(s site) {
	s.slipway(0, "apply")
	identity := s.identity("cp1")
	s.lay(layout{"1.33.4", upgraded.hosts, withApps})
	s.contains(s.slipway(0, "apply").stdout, "+10.4.0.10", "w1: Follow the endpoint", "cp3: Join the control plane")
	s.equal(s.identity("cp3"), identity)
	s.isWhole("cp1", "cp2", "cp3")
	const server = "server: https://10.4.0.10:6443"
	s.contains(s.sh("w1", "cat /etc/kubernetes/kubelet.conf"), server)
	for _, where := range []string{"-n kube-system get configmap kube-proxy", "-n kube-public get configmap cluster-info", "config view"} {
		s.contains(s.sh("cp1", "kubectl "+where+" -o yaml"), server)
	}
}

func upgradesUnderLoad(s site) {
	s.sh("cp1", "kubectl create namespace load")
	// The kit has one release of containerd, so another is made of it.
	s.sh("w2", "cd /usr/local/bin; cp containerd other; echo >>other; mv other containerd")
	var output string
	seen := s.underLoad("http://"+ingress+"/app1", func() { output = s.slipway(0, "apply", "--backup", "before.backup").stdout })
	s.Logf("%d writes; the longest gap is %s for writes (at %s) and %s for the app (at %s)",
		len(seen.Written), seen.WriteGap, seen.WriteGapEnd, seen.FetchGap, seen.FetchGapEnd)
	stored := strings.Fields(s.sh("cp1", "kubectl -n load get configmaps -o jsonpath='{.items[*].metadata.name}'"))
	if lost := slices.DeleteFunc(slices.Clone(seen.Written), func(name string) bool {
		return slices.Contains(stored, name)
	}); len(lost) > 0 || len(seen.Written) < 100 {
		s.Fatalf("of %d acknowledged writes, these are lost: %s", len(seen.Written), lost)
	}
	s.inOrder(output, "w2: Stage the new programs done", "Back up before the upgrade done", "cp1: Update the control plane ...",
		"cp1: Pass the health gate ready", "cp2: Update the control plane ...",
		"cp3: Pass the health gate ready", "cp1: Update the kubelet done", "w1: Drain done", "w1: Uncordon done", "w2: Drain done",
		"w2: Update containerd done")
	s.equal(s.sh("cp1", `kubectl get nodes -o jsonpath='{range .items[*]}{.status.nodeInfo.kubeletVersion}{.spec.unschedulable}{"\n"}{end}' | sort -u
		kubectl -n kube-system get pods -o jsonpath='{.items[*].spec.containers[*].image}' | grep -o 'kube-[a-z-]*:v[0-9.]*' | cut -d: -f2 | sort -u`),
		"v1.34.3\nv1.34.3")
	s.contains(s.read("before.backup"), `"version": "1.33.4"`)
	s.isWhole("cp1", "cp2", "cp3")
	s.lay(layout{"1.33.4", upgraded.hosts, withApps})
	s.contains(s.refused("version-unsupported", "apply"), "cannot go back", "slipway restore FILE")
}

func replacesFirst(s site) {
	identity := s.identity("cp2")
	s.lab("stop", "cp1")
	alone := site{s.TB, s.TempDir(), s.transcript}.lay(layout{"1.34.3", "cp2 cp3 cp4 w1 w2", withVIP + withPool})
	alone.lab("up")
	alone.lab("stop", "cp1")
	s.contains(alone.slipway(1, "apply").stderr, "removing cp1 needs --prune")
	s.inOrder(alone.slipway(0, "apply", "--prune").stdout, "- etcd member cp1", "- Node cp1", "cp4: Join the control plane done")
	s.equal(s.identity("cp4"), identity)
	alone.isWhole("cp2", "cp3", "cp4")
	s.servesApps(ingress, time.Minute)
	// It was never wiped, and nobody speaks VRRP to it any more.
	s.lab("start", "cp1")
	s.awaitOn("cp1", "crictl logs $(crictl ps --quiet --name keepalived) 2>&1 | grep -c serves && crictl ps --all --name etcd --state exited | grep etcd")
	s.sh("cp1", "! ip address | grep 10.4.0.10/")
	s.lab("stop", "cp1")
}
