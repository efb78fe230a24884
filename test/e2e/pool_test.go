//go:build e2e && linux

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
)

const managementHost = "hosts:\n  - {name: mgmt, address: 10.9.1.10, role: control-plane}\n"

const poolHosts = `  - {name: a, address: 10.9.1.11, role: worker}
  - {name: b, address: 10.9.1.12, role: worker}
  - {name: c, address: 10.9.1.13, role: worker}
  - {name: d, address: 10.9.1.21, role: worker}
  - {name: e, address: 10.9.1.22, role: worker}
  - {name: f, address: 10.9.1.23, role: worker}
  - {name: spare, address: 10.9.1.200, role: worker}
`

// managing runs kubectl on the management cluster.
func (s site) managing(args string) string {
	s.Helper()
	return s.sh("mgmt", "kubectl "+args)
}

// awaitManaged returns once kubectl's output, with single spaces, is want.
func (s site) awaitManaged(timeout time.Duration, args, want string) {
	s.Helper()
	err := await.Until(s.Context(), timeout, func(context.Context) error {
		output, err := s.try("mgmt", "kubectl "+args)
		if got := strings.Join(strings.Fields(output), " "); err == nil && got != want {
			return fmt.Errorf("kubectl %s gives %q, not %q", args, got, want)
		}
		return err
	})
	if err != nil {
		hosts, _ := s.try("mgmt", "kubectl get byohosts,byomachines,machines -o wide") // the failure may be that of the API
		s.Fatalf("%v\n%s", err, hosts)
	}
}

// awaitMachines takes counts, as in "6 Running v1.34.3".
func (s site) awaitMachines(timeout time.Duration, want string) {
	s.Helper()
	s.awaitManaged(timeout, "get machines --no-headers -o custom-columns=:status.phase,:status.nodeInfo.kubeletVersion | sort | uniq -c", want)
}

func (s site) awaitHosts(want string) {
	s.Helper()
	s.awaitManaged(10*time.Minute, "get byohosts --no-headers -o custom-columns=:status.state | sort | uniq -c", want)
}

func (s site) hostIn(state string) string {
	s.Helper()
	return strings.Fields(s.managing(`get byohosts -o jsonpath='{.items[?(@.status.state=="` + state + `")].metadata.name}'`))[0]
}

func (s site) awaitState(host, state string) {
	s.Helper()
	s.managing("wait byohost/" + host + " --timeout=8m --for=jsonpath='{.status.state}'=" + state)
}

func (s site) clusterctl(variables string, args ...string) string {
	s.Helper()
	command := slices.Concat([]string{"env", "XDG_CONFIG_HOME=" + s.folder, "KUBECONFIG=management"}, strings.Fields(variables),
		[]string{"./clusterctl", "--config=clusterctl.yaml"}, args)
	return s.expect(0, s.onLAN(command...), args).stdout
}

func (s site) submit(objects string) {
	s.Helper()
	s.write("objects.yaml", objects)
	s.kubectlWith("management", "apply", "--filename=objects.yaml")
}

func (s site) enrol(label string, hosts ...string) {
	s.Helper()
	s.slipway(0, append([]string{"hosts", "enroll", "--kubeconfig=management", "--bundle", bundle, "--label", label}, hosts...)...)
}

// connect gives a new cluster its pod network, with the kubeconfig of its Secret.
func (s site) connect(name string) {
	s.Helper()
	s.write(name, s.clusterctl("", "get", "kubeconfig", name))
	s.slipway(0, "cni", "--kubeconfig", name, "--bundle", bundle)
}

func (s site) verifies(name string) {
	s.Helper()
	s.managing("wait machines --all --for=condition=Ready --timeout=5m")
	s.contains(s.slipway(0, "verify", "--kubeconfig", name).stdout, "passed   api", "passed   service", "passed   dns")
}

const poolRemains = `find /etc/{kubernetes,slipway,cni} /var/lib/{kubelet,etcd,containerd} /run/{kubeadm,cluster-api} /usr/local/bin ` +
	`/var/lib/slipway/agent/{joined,claim.yaml} -not -type d -not -name slipway-agent 2>/dev/null || true
	ps -eo stat,comm | grep -v ^Z | grep -E 'kube|containerd|etcd|pause|flannel|keepalived' || true; ip -brief link | grep -vE '^(lo|eth0)' || true; ` +
	`ip -4 address | grep -F /32 || true; grep old.test /etc/hosts || true`

const killAgent = "systemctl kill --signal=KILL slipway-agent"

const healthCheck = `{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineHealthCheck, metadata: {name: workers}, spec: {clusterName: one,
  selector: {matchLabels: {cluster.x-k8s.io/deployment-name: one-workers}}, ` +
	`checks: {unhealthyNodeConditions: [{type: Ready, status: Unknown, timeoutSeconds: 20}]}}}`

// newPoolSite has the management cluster's file, and all that clusterctl needs. Its lab is up.
// With no folder of cert-manager's programs, the test stands in for it.
func newPoolSite(t *testing.T, name, hosts, certManager string) site {
	s := newSite(t, "name: "+name+"\n"+managementHost+hosts)
	management := "apiVersion: slipway/v1\nkind: Cluster\nname: management\n" + managementHost
	if certManager != "" {
		s.withCertManager(certManager)
		management += certManagerAddon
	}
	s.write("management.yaml", management)
	s.writeProvider(true)
	s.write("clusterctl.yaml", s.withPoolBundle()+"CLUSTERCTL_DISABLE_VERSIONCHECK: \"true\"\nproviders:\n"+s.writeClusterAPI()+
		fmt.Sprintf("  - {name: slipway, type: InfrastructureProvider, url: %s/%s/infrastructure-components.yaml}\n", s.folder, providerFolder))
	s.up()
	if made := s.onLAN(program, "kubeconfig", "-f", "management.yaml"); made.code == 0 {
		s.write("management", made.stdout)
	}
	return s
}

func (s site) kubectlWith(kubeconfig string, args ...string) string {
	s.Helper()
	return strings.TrimSpace(s.expect(0, s.onLAN(append([]string{"./kubectl", "--kubeconfig=" + kubeconfig}, args...)...), args).stdout)
}

// installProviders makes a cluster a management cluster. Only one of its hosts gets their images.
func (s site) installProviders(kubeconfig, host string) {
	s.Helper()
	s.expect(0, s.onLAN("sh", "-ec", `for image in */v*/manager-image.tar; do ssh "$0" sudo -i ctr --namespace k8s.io images import - <$image; done`, host),
		nil)
	if !s.hasCertManager() {
		kinds := s.certManagerSource("v1.21.3") + "/deploy/crds/"
		s.kubectlWith(kubeconfig, "apply", "--filename="+kinds+"cert-manager.io_issuers.yaml", "--filename="+kinds+"cert-manager.io_certificates.yaml")
		s.kubectlWith(kubeconfig, "wait", "--for=condition=Established", "crd", "--all")
	}
	s.clusterctl("KUBECONFIG="+kubeconfig, "init", "--infrastructure", "slipway", "--wait-providers")
}

func (s site) startManagement() {
	s.Helper()
	s.slipway(0, "apply", "-f", "management.yaml")
	s.write("management", s.expect(0, s.onLAN(program, "kubeconfig", "-f", "management.yaml"), nil).stdout)
	s.installProviders("management", "mgmt")
}

// TestClusterAPI has upstream's controllers make clusters from lab hosts.
func TestClusterAPI(t *testing.T) {
	long(t)
	s, all := newPoolSite(t, "e2e-pool", poolHosts, ""), strings.Fields("a b c d e f spare")

	s.step("clusterctl installs the provider", func(s site) {
		s.startManagement()
		for _, flavour := range []string{"bundle", "keepalived-bundle"} {
			s.contains(s.clusterctl("CONTROL_PLANE_ENDPOINT_IP=10.9.1.100", "generate", "cluster", "any", "--flavor", flavour,
				"--kubernetes-version", "v1.34.3"), "imageTag: 3.", "imageTag: v1.")
		}
		// The plain flavour's clusters would need a registry.
		s.write("plain.yaml", s.clusterctl("CONTROL_PLANE_ENDPOINT_IP=10.9.1.100", "generate", "cluster", "plain", "--kubernetes-version", "v1.34.3"))
		for _, side := range []string{"--server-side=false", "--server-side=true"} {
			s.expect(0, s.onLAN("./kubectl", "--kubeconfig=management", "apply", "--dry-run=server", side, "--filename=plain.yaml"), nil)
		}
	})
	s.step("six hosts enrol", func(s site) {
		s.contains(s.slipway(3, "hosts", "enroll", "--kubeconfig=management", "mgmt").stdout, "Unfit", "leftover-cluster: It holds a cluster")
		s.contains(s.slipway(1, "hosts", "enroll", "--kubeconfig=management", "mgmt=a").stdout, "Not enrolled", "the ByoHost mgmt is at 10.9.1.10")
		s.managing("delete byohost mgmt")
		s.enrol("type=controlplane", all[:3]...)
		s.enrol("type=worker", all[3:6]...)
		s.contains(strings.Join(strings.Fields(s.managing("get byohosts")), " "), "NAME ADDRESS OS STATE CLUSTER",
			"f 10.9.1.23 Debian GNU/Linux 12 (bookworm) Free")
		s.equal(s.sh("a", "ls /var/lib/slipway/agent; ss -Hltup | grep slipway || true")+s.managing("get serviceaccounts | grep -c invitation || true"),
			"agent.yaml\nbundles\ntoken0")
	})
	s.step("a cluster of three and three", func(s site) {
		begun := time.Now()
		s.submit(s.clusterctl("CONTROL_PLANE_ENDPOINT_IP=10.9.1.100",
			strings.Fields("generate cluster one --flavor keepalived-bundle --kubernetes-version v1.33.4 "+
				"--control-plane-machine-count 3 --worker-machine-count 3")...))
		s.managing("wait cluster/one --for=condition=ControlPlaneInitialized --timeout=10m")
		s.connect("one")
		s.awaitMachines(15*time.Minute, "6 Running v1.33.4")
		s.Log("six machines run after", time.Since(begun).Round(time.Second))
		s.verifies("one")
		s.Log("verified after", time.Since(begun).Round(time.Second))
		s.contains(s.read("one"), "server: https://10.9.1.100:6443")
		s.equal(s.managing(`get machines -l cluster.x-k8s.io/control-plane -o jsonpath='{range .items[*]}{.status.nodeRef.name} `+
			`{.spec.providerID}{"\n"}{end}' | sort | cut -d/ -f1-3`), "a byoh://a\nb byoh://b\nc byoh://c")
		s.equal(s.managing("get secrets | grep -c byohost || true")+
			s.sh("d", "grep -rlE 'client-key-data|PRIVATE KEY' /var/lib/slipway/agent/agent.yaml /etc/kubernetes || true"), "0")
	})
	s.step("it grows, while the manager and the agent are killed", func(s site) {
		s.managing("scale machinedeployment one-workers --replicas 4")
		s.awaitOn("mgmt", "kubectl get byomachines -o wide | grep '3 taken, 0 silent, 3 mismatched'")
		s.enrol("type=worker", "spare")
		s.awaitOn("spare", "test -e /usr/local/bin/containerd")
		s.sh("spare", killAgent)
		s.awaitState("spare", "Bootstrapping")
		s.sh("spare", killAgent)
		s.sh("mgmt", `kill -KILL $(crictl inspect -o go-template --template '{{.info.pid}}' $(crictl ps -q --namespace slipway-system))`)
		s.awaitMachines(10*time.Minute, "7 Running v1.33.4")
		s.equal(s.sh("spare", "systemctl show --value --property=NRestarts slipway-agent; grep tries /var/lib/slipway/agent/claim.yaml"), "2\ntries: 1")
	})
	s.step("it shrinks", func(s site) {
		s.managing("scale machinedeployment one-workers --replicas 3")
		s.awaitMachines(10*time.Minute, "6 Running v1.33.4")
		s.awaitHosts("1 Free 6 Joined")
		s.equal(s.sh(s.hostIn("Free"), poolRemains), "")
	})
	s.step("one spare host is enough to upgrade the control plane, even if it reboots as it joins", func(s site) {
		spare := s.hostIn("Free")
		s.managing("label --overwrite byohost " + spare + " type=controlplane")
		s.managing(`patch kubeadmcontrolplane one-control-plane --type merge --patch '{"spec": {"version": "v1.34.3"}}'`)
		s.awaitState(spare, "Bootstrapping")
		s.awaitOn(spare, "test -e /etc/kubernetes/manifests/etcd.yaml")
		s.lab("reboot", spare)
		s.awaitState(spare, "Joined")
		s.equal(s.sh(spare, "grep tries /var/lib/slipway/agent/claim.yaml"), "tries: 2")
		s.awaitMachines(25*time.Minute, "3 Running v1.33.4 3 Running v1.34.3")
		s.awaitHosts("1 Free 6 Joined")
	})
	s.step("and the workers", func(s site) {
		s.managing("label --overwrite byohost " + s.hostIn("Free") + " type=worker")
		s.managing(`patch machinedeployment one-workers --type merge --patch '{"spec": {"template": {"spec": {"version": "v1.34.3"}}}}'`)
		s.awaitMachines(20*time.Minute, "6 Running v1.34.3")
		s.write("one", s.clusterctl("", "get", "kubeconfig", "one"))
		s.verifies("one")
	})
	s.step("a dead worker is replaced, and wipes itself when it returns", func(s site) {
		s.awaitHosts("1 Free 6 Joined")
		s.submit(healthCheck)
		dead := s.managing("get machines -l cluster.x-k8s.io/deployment-name -o jsonpath='{.items[0].status.nodeRef.name}'")
		s.lab("stop", dead)
		s.awaitState(dead, "Silent")
		s.awaitHosts("6 Joined 1 Silent")
		s.awaitMachines(10*time.Minute, "6 Running v1.34.3")
		s.lab("start", dead)
		s.awaitState(dead, "Free")
		s.equal(s.sh(dead, poolRemains), "")
	})
	frees := func(s site, name string) {
		s.Helper()
		s.managing("delete cluster " + name + " --timeout=10m")
		s.awaitHosts("7 Free")
		for _, host := range all {
			s.equal(s.sh(host, poolRemains), "")
		}
	}
	s.step("deleting the cluster frees every host", func(s site) { frees(s, "one") })
	s.step("a manifest for BYOH makes a second cluster", func(s site) {
		s.write("byoh.yaml", s.tool(".", "cat", "testdata/byoh.yaml"))
		s.submit(s.clusterctl("VIP_IMAGE="+kubeVIPImage, "generate", "yaml", "--from", "byoh.yaml"))
		s.awaitMachines(10*time.Minute, "2 Running v1.34.3")
		s.connect("old")
		s.verifies("old")
		s.equal(s.sh(s.managing("get machines -l cluster.x-k8s.io/deployment-name -o jsonpath='{.items[0].status.nodeRef.name}'"), "cat /run/after"),
			"10.9.1.101 api.old.test")
	})
	s.step("an unknown directive is refused before the host is changed", func(s site) {
		s.managing(`patch kubeadmconfigtemplate old --type merge --patch '{"spec": {"template": {"spec": {"users": [{"name": "guest"}]}}}}'`)
		s.awaitOn("mgmt", "kubectl scale machinedeployment old --replicas 2; kubectl get byomachines -o wide | grep 'HostFailed.*it has users'")
		s.equal(s.sh(s.hostIn("Failed"), poolRemains), "")
		frees(s, "old")
	})
	s.step("the default template has kube-vip", func(s site) {
		s.submit(s.clusterctl("CONTROL_PLANE_ENDPOINT_IP=10.9.1.102 VIP_IMAGE="+kubeVIPImage,
			strings.Fields("generate cluster two --flavor bundle --kubernetes-version v1.34.3 --worker-machine-count 1")...))
		s.awaitMachines(10*time.Minute, "2 Running v1.34.3")
		s.connect("two")
		s.verifies("two")
	})
	s.step("deleting a ByoHost revokes its credential", func(s site) {
		host := s.hostIn("Free")
		s.managing("delete byohost " + host)
		s.awaitOn(host, "journalctl --unit slipway-agent | grep Unauthorized")
		s.enrol("type=worker", host)
		s.awaitHosts("5 Free 2 Joined")
	})
}
