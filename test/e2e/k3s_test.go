//go:build e2e && linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const furtherServers = `  - {name: cp2, address: 10.6.0.12, role: control-plane}
  - {name: cp3, address: 10.6.0.13, role: control-plane}
`

const k3sFile = `name: e2e-k3s
kubernetes:
  distribution: k3s
  version: 1.33.4
  patches: {k3s: {disable-network-policy: true, disable: metrics-server, kubelet-arg: [max-pods=77]}}
registries: [{name: registry.example.test, mirrors: ["http://10.6.0.1:5000/hub"], username: me, passwordEnv: REGISTRY_PASSWORD}]
controlPlane: {endpoint: 10.6.0.10}
network: {flannel: {vni: 7}}
loadBalancer: {pools: [{name: lan, addresses: [10.6.0.100-10.6.0.101]}]}
manifests: [apps]
hosts:
  - {name: cp1, address: 10.6.0.11, role: control-plane}
  - {name: w1, address: 10.6.0.21, role: worker}
` + furtherServers

const nodeVersions = `kubectl get nodes -o jsonpath='{range .items[*]}{.metadata.name} {.status.nodeInfo.kubeletVersion}{.spec.unschedulable} {end}'`

func (s site) k3sIsWhole(servers int, hosts ...string) {
	s.Helper()
	for _, host := range hosts {
		s.equal(s.sh(host, "cat /var/log/k3s-refusals 2>/dev/null || true"), "")
	}
	s.slipway(0, "plan", "--exit-code")
	s.equal(s.sh(hosts[0], "PATH=$PATH:/usr/local/lib/slipway/bin etcdctl member list | grep -c ', started,'"), fmt.Sprint(servers))
}

// TestK3s takes a cluster through its life with the stand-in of test/k3s.
func TestK3s(t *testing.T) {
	long(t)
	t.Setenv("REGISTRY_PASSWORD", mark)
	s := newSite(t, k3sFile).withDemoApps().withStandIn().up()
	commandLines := watchCommandLines()
	defer commandLines()
	all := []string{"cp1", "cp2", "cp3", "w1"}
	s.edit("cluster.yaml", furtherServers, "")

	s.step("one server and an agent", func(s site) {
		// The file turns k3s's enforcer off, as the stand-in has none.
		s.equal(decode[checks](s, s.slipway(0, "apply", "-o", "json").stdout).results(),
			strings.Replace(allPassed, "network-policy=passed", "network-policy=skipped", 1))
		s.servesApps("10.6.0.100", 30*time.Second)
		s.k3sIsWhole(1, "cp1", "w1")
		s.equal(s.sh("cp1",
			`stat -c %a /etc/rancher/k3s/k3s.yaml; kubectl get node w1 -o jsonpath='{.status.capacity.pods}'; ip link show flannel.7 >/dev/null`), "600\n77")
		s.contains(s.sh("cp1", `kubectl get node cp1 -o jsonpath='{.metadata.annotations.k3s\.io/node-args}'`),
			`"servicelb","--disable","traefik","--disable","metrics-server"`)
		s.contains(s.slipway(0, "kubeconfig").stdout, "server: https://10.6.0.10:6443")
		s.transcript.Reset() // that was the admin's key
		s.equal(fmt.Sprint(s.diagnose("doctor").unusual()), "[]")
	})
	s.write("cluster.yaml", s.read("cluster.yaml")+furtherServers)
	s.step("two more servers", func(s site) {
		s.slipway(0, "apply")
		s.k3sIsWhole(3, all...)
	})
	s.edit("cluster.yaml", "1.33.4", "1.34.3")
	s.step("an upgrade takes the servers first, in turn", func(s site) {
		s.inOrder(s.slipway(0, "apply").stdout, "Back up before the upgrade done", "cp1: Hand the VIP over done", "cp1: Update k3s done",
			"cp1: Pass the health gate ready", "cp2: Update k3s ...",
			"cp3: Pass the health gate ready", "w1: Update k3s ...")
		s.equal(s.sh("cp1", nodeVersions), strings.Join(all, " v1.34.3+k3s1 ")+" v1.34.3+k3s1")
		s.k3sIsWhole(3, all...)
	})
	s.step("no token shows, and an agent has not the servers'", func(s site) {
		tokens := strings.Fields(s.sh("cp1", "cd /var/lib/rancher/k3s/server; cat token agent-token | sed 's/.*://'"))
		shown := s.transcript.String() + s.read("apply.log") + commandLines() + s.sh("cp2", "journalctl --quiet")
		if held := s.sh("w1", "cat /etc/rancher/k3s/config.yaml.d/*"); strings.Contains(held, tokens[0]) || !strings.Contains(held, tokens[1]) {
			s.Error("w1 has the wrong token")
		}
		for _, secret := range append(tokens, mark) {
			if strings.Contains(shown, secret) {
				s.Errorf("%s shows", secret)
			}
		}
	})
	s.step("a rejected password is named and fixed, and a wiped server joins again", func(s site) {
		s.sh("w1", "rm /etc/rancher/node/password; systemctl restart --no-block k3s-agent")
		s.firstIs(fault{rule: "k3s-node-password", says: "w1", settles: true}, "doctor")
		s.lab("wipe", "cp1")
		s.contains(s.slipway(0, "apply").stdout, "- etcd member cp1-", "forget any earlier password of w1")
		s.k3sIsWhole(3, all...)
	})
	s.step("what cannot change is refused", func(s site) {
		for _, change := range [][3]string{{"flannel: {vni: 7}", "cni: none", "runs flannel"},
			{"network: {", "waive: [kernel-feature-missing]\nnetwork: {proxyMode: ipvs, ", "through nftables"}} {
			undo := s.edit("cluster.yaml", change[0], change[1])
			s.contains(s.refused("not-supported", "apply"), change[2])
			undo()
		}
	})
	s.edit("cluster.yaml", furtherServers, "")
	s.step("servers leave, and certificates are renewed", func(s site) {
		s.slipway(0, "apply", "--prune")
		s.equal(s.sh("cp3", k3sRemains), "")
		const serials = "sha256sum /var/lib/rancher/k3s/agent/client-kubelet.crt /var/lib/rancher/k3s/server/tls/client-admin.crt"
		before := strings.Fields(s.sh("cp1", serials))
		s.slipway(0, "certs", "renew")
		if after := strings.Fields(s.sh("cp1", serials)); after[0] == before[0] || after[2] == before[2] {
			s.Errorf("a certificate has stayed: %q", after)
		}
		s.k3sIsWhole(1, "cp1", "w1")
	})
	s.step("a backup is restored onto a blank server", func(s site) {
		s.sh("cp1", "echo -n "+mark+" >/root/word; kubectl create secret generic kept --from-file /root/word")
		s.saveKubeconfig()
		s.slipway(0, "backup", "k3s.backup")
		s.lab("wipe", "cp1")
		s.slipway(0, "restore", "k3s.backup")
		s.equal(s.viaKubeconfig("cp1", "kept"), mark)
		s.contains(s.sh("cp1", "etcdctl get /registry --rev 1000000000 2>&1 || true"), "has been compacted")
		s.k3sIsWhole(1, "cp1", "w1")
	})
	s.step("reset leaves the volumes", func(s site) {
		s.sh("w1", "mkdir -p /var/lib/rancher/k3s/storage; echo kept >/var/lib/rancher/k3s/storage/file")
		s.slipway(0, "reset")
		s.equal(s.sh("cp1", k3sRemains)+s.sh("w1", k3sRemains), "/var/lib/rancher/k3s/storage/file")
	})
	s.step("a k3s of its own script is adopted", adoptsK3s)
}

const k3sRemains = `find /etc/{rancher,slipway} /var/lib/{rancher,kubelet} /run/k3s /usr/local/bin -not -type d 2>/dev/null || true
	ps -eo stat,comm | grep -v ^Z | grep -E 'k3s|kube|containerd|etcd|pause|flannel|keepalived' || true; ip -brief link | grep -vE '^(lo|eth0)' || true; ` +
	`ip -4 address | grep 10.6.0.10/ || true`

// byScript is what k3s's install.sh makes of its arguments, which take the place of FLAGS.
const byScript = `printf '[Service]\nType=notify\nKillMode=process\nDelegate=yes\nRestart=always\nRestartSec=2\nTimeoutStartSec=0\n` +
	`ExecStart=/usr/local/bin/k3s server %s\n[Install]\nWantedBy=multi-user.target\n' \
	'FLAGS --cluster-cidr=10.52.0.0/16 --disable-network-policy' >/etc/systemd/system/k3s.service
	chmod +x /usr/local/bin/k3s; systemctl --quiet enable --now k3s; k3s kubectl wait --for=condition=Ready node --all --timeout=2m`

func (s site) installK3s(host, flags string) {
	const send = `cd 1.34.3; ssh $0 "sudo mkdir -p $1; sudo tee /usr/local/bin/k3s >/dev/null" <k3s; ssh $0 "sudo tee $1/$2 >/dev/null" <$2`
	s.expect(0, s.onLAN("sh", "-ec", send, host, "/var/lib/rancher/k3s/agent/images", "k3s-airgap-images.tar.zst"), nil)
	s.sh(host, strings.Replace(byScript, "FLAGS", flags, 1))
}

func adoptsK3s(s site) {
	s.installK3s("cp1", "--cluster-init --node-name=cp1 --node-ip=10.6.0.11")
	s.refused("leftover-cluster", "apply")
	file := s.slipway(0, "import", "cluster", "cp1").stdout
	s.contains(file, "adopt: true", "distribution: k3s", "version: 1.34.3+k3s1", "podCIDR: 10.52.0.0/16")
	// The lab goes by the file's name.
	file = strings.NewReplacer("name: k3s", "name: e2e-k3s", "controlPlane:", "  - {name: w1, address: 10.6.0.21, role: worker}\ncontrolPlane:").Replace(file)
	const process = "systemctl show --value --property=MainPID k3s"
	before := s.sh("cp1", process)
	s.write("cluster.yaml", file)
	s.contains(s.slipway(0, "apply").stdout, "cp1: Adopt done", "w1: Join the cluster done", "passed   pod-to-pod")
	s.equal(s.sh("cp1", process), before)
	s.k3sIsWhole(1, "cp1", "w1")
	s.write("cluster.yaml", file+"loadBalancer: {pools: [{name: lan, addresses: [10.6.0.100]}]}\nclaim: [load-balancer]\n")
	s.contains(s.refused("not-supported", "apply"), "k3s itself runs a load balancer")
}
