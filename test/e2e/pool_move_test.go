//go:build e2e && linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const movingHosts = `  - {name: a, address: 10.9.1.11, role: worker}
  - {name: b, address: 10.9.1.21, role: worker}
`

// askWeb goes through the workload cluster's VIP, API and pod network, and notes each outcome.
const askWeb = `systemd-run --quiet --unit=ask-web --property=RuntimeMaxSec=30m sh -c 'while sleep 2; do
	/usr/local/bin/kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout=30s get --raw /api/v1/namespaces/default/pods/web:8080/proxy/hostname
done >/run/answers 2>&1'`

// TestClusterAPIRestoreAndMove puts the management cluster back to before a host was claimed, and then moves it into the cluster that it has made.
func TestClusterAPIRestoreAndMove(t *testing.T) {
	long(t)
	s := newPoolSite(t, "e2e-move", movingHosts, "")
	s.Cleanup(func() {
		if !t.Failed() {
			return
		}
		for _, host := range []string{"mgmt", "a", "b"} {
			seen, _ := s.try(host, `journalctl --unit slipway-agent --lines 15 --no-pager
				kubectl --kubeconfig /etc/kubernetes/admin.conf get -A -o wide pods,byohosts,byomachines,machines`) // each host has only some of it
			s.Log(host, seen)
		}
	})
	const states = `jsonpath={range .items[*]}{.metadata.name} {.status.state} {end}`
	containers := func(s site) string {
		return s.sh("a", "crictl ps --quiet --name '^etcd$'") + " " + s.sh("b", "crictl ps --quiet --name '^web$'")
	}
	var before string

	s.step("a cluster gets its worker after the backup", func(s site) {
		s.startManagement()
		s.enrol("type=controlplane", "a")
		s.submit(s.clusterctl("CONTROL_PLANE_ENDPOINT_IP=10.9.1.100", "generate", "cluster", "one", "--flavor=keepalived-bundle",
			"--kubernetes-version=v1.34.3"))
		s.enrol("type=worker", "b")
		s.awaitMachines(10*time.Minute, "1 Running v1.34.3")
		s.slipway(0, "backup", "-f", "management.yaml", "early.backup")
		s.managing("scale machinedeployment one-workers --replicas 1")
		s.connect("one")
		s.awaitMachines(10*time.Minute, "2 Running v1.34.3")

		kit, err := artifact.OpenBundle(bundle)
		s.check(err)
		defer kit.Close()
		image := (&artifact.Picker{Source: &kit.Source}).Reference(artifact.Only(spec.ComponentBusybox))
		s.kubectlWith("one", "run", "web", "--image="+image, "--command", "--", "busybox", "httpd", "-f", "-p", "8080", "-h", "/etc")
		s.awaitOn("a", "kubectl --kubeconfig /etc/kubernetes/admin.conf get --raw /api/v1/namespaces/default/pods/web:8080/proxy/hostname")
		s.sh("a", askWeb)
		before = containers(s)
		s.equal(fmt.Sprint(len(strings.Fields(before))), "2")
	})
	s.step("the restore leaves the worker running, and out of the pool", func(s site) {
		s.slipway(0, "restore", "-f", "management.yaml", "early.backup")
		s.awaitHosts("1 Joined 1 Orphaned")
		s.awaitMachines(5*time.Minute, "1 Running v1.34.3")
	})
	s.step("clusterctl moves both hosts, and one command has their agents follow", func(s site) {
		s.kubectlWith("one", "cordon", "b")
		s.installProviders("one", "a")
		// The webhooks of the restored cluster start again.
		s.awaitOn("mgmt", "kubectl annotate --dry-run=server cluster one trial=1")
		s.clusterctl("", "move", "--to-kubeconfig=one")
		s.equal(s.managing("get byohosts,machines -o name"), "")
		s.contains(s.slipway(1, "hosts", "reconnect", "--kubeconfig=management", "a").stdout, "run 'clusterctl move' first")
		s.contains(s.slipway(3, "hosts", "reconnect", "--kubeconfig=one").stdout, "Joined", "it is a node of the cluster one")
		s.equal(s.kubectlWith("one", "get", "byohosts", "-o", states), "a Joined b Orphaned")
		s.kubectlWith("one", "wait", "machines", "--all", "--for=condition=InfrastructureReady", "--timeout=3m")
		s.contains(s.sh("b", "cat /var/lib/slipway/agent/agent.yaml"), "server: https://10.9.1.100:6443", "/bundles/")
	})
	s.step("the cluster has served throughout", func(s site) {
		s.equal(s.sh("a", "systemctl stop ask-web; sort -u /run/answers"), "web")
		s.equal(containers(s), before)
	})
	s.step("the command in the worker's message wipes and frees it", func(s site) {
		_, fix, _ := strings.Cut(s.kubectlWith("one", "get", "byohost", "b", "-o", "jsonpath={.status.message}"), "then run: ")
		s.sh("a", "export KUBECONFIG=/etc/kubernetes/admin.conf; kubectl delete node b; "+fix)
		s.kubectlWith("one", "wait", "byohost/b", "--for=jsonpath={.status.state}=Free", "--timeout=3m")
		s.equal(s.sh("b", poolRemains), "")
	})
}
