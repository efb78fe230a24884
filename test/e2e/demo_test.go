//go:build e2e && linux

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

var demoHosts = []string{"cp1", "cp2", "cp3", "w1", "w2", "w3"}

// TestDemo takes one cluster of three control-plane hosts and three workers through its life.
func TestDemo(t *testing.T) {
	s := demoSite(t)
	s.write("apps/secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: planted, namespace: demo}, stringData: {word: "+mark+"}}\n")
	s.up()
	commandLines := watchCommandLines()
	defer commandLines()
	var ingress, identity string

	s.step("plan shows the work and changes nothing", func(s site) {
		const listing = `find /etc /usr/local /opt /var/lib /run/slipway -xdev -not -path '/var/lib/sudo*' 2>/dev/null | sort || true`
		before := s.sh("cp1", listing)
		s.contains(s.slipway(4, "plan", "--exit-code").stdout, "cp1: Create the control plane", "+net.ipv4.ip_forward = 1", "+ Secret demo/planted",
			"make the new cluster")
		s.equal(s.sh("cp1", listing), before)
	})
	s.step("apply serves both apps", func(s site) {
		s.equal(decode[checks](s, s.slipway(0, "apply", "-o", "json").stdout).results(), allPassed)
		ingress, identity = s.status().Ingress, s.identity("cp1")
		s.equal(ingress, "192.168.64.180:80")
		s.servesApps(ingress, 10*time.Second)
		s.isWhole("cp1", "cp2", "cp3")
	})
	s.step("no secret shows", func(s site) { s.leaksNothing(commandLines(), "cp1", "cp2", "w1") })
	s.step("secrets are encrypted at rest", func(s site) {
		stored := s.sh("cp3", `etcdctl get /registry/secrets/demo/planted --print-value-only`)
		if !strings.HasPrefix(stored, "k8s:enc:secretbox:") || strings.Contains(stored, mark) {
			s.Fatalf("etcd holds %q", stored)
		}
		s.equal(s.sh("cp3", `kubectl --server https://127.0.0.1:6443 -n demo get secret planted -o jsonpath='{.data.word}' | base64 -d`), mark)
	})
	s.step("nodes keep their own addresses", func(s site) {
		const query = `kubectl get nodes -o jsonpath='{range .items[*]}{.metadata.name} {.status.addresses[0].address} ` +
			`{.metadata.annotations.flannel\.alpha\.coreos\.com/public-ip}{"\n"}{end}'`
		var want []string
		for _, node := range s.status().Nodes {
			want = append(want, fmt.Sprint(node.Name, " ", node.Address, " ", node.Address))
		}
		s.equal(s.sh("cp2", query), strings.Join(want, "\n"))
		s.contains(s.sh("w1", "crictl ps"), "kube-proxy")
		s.equal(s.sh("cp1", `kubectl -n kube-system get pods -l k8s-app=kube-dns -o jsonpath='{.items[*].spec.nodeName}' | xargs -n1 | sort -u | wc -l`), "2")
	})
	s.step("a second apply changes and restarts nothing", func(s site) {
		before := s.fingerprint()
		s.contains(s.slipway(0, "apply").stdout, "No changes", "is up")
		s.equal(s.fingerprint(), before)
	})
	s.step("looking finds nothing wrong, and changes nothing", looksOnly)
	s.step("a colleague's access is limited and ends", grantsAccess)
	s.step("doctor names planted faults", func(s site) {
		s.plantAll(slices.DeleteFunc(liveFaults(s), func(f fault) bool { return testing.Short() && !f.core }), "doctor")
	})
	s.longStep("apply fixes drift and only that", func(s site) {
		// Without forwarding, MetalLB's webhook would be out of reach, and its objects could not be previewed.
		drifter := "w2"
		if s.sh("cp1", `kubectl -n metallb-system get pods -l component=controller -o jsonpath='{.items[0].spec.nodeName}'`) == drifter {
			drifter = "w1"
		}
		s.sh(drifter, `echo '# by hand' >>/etc/containerd/config.toml; echo 0 >/proc/sys/net/ipv4/ip_forward`)
		s.sh("cp1", `kubectl -n demo scale deployment app1 --replicas=1`)
		shown := s.slipway(4, "plan", "--exit-code").stdout
		s.contains(shown, drifter+": Update containerd", "-# by hand", "> restart containerd.service", "-spec.replicas: 1", "+spec.replicas: 2", "4 changes")
		s.slipway(0, "apply")
		s.slipway(0, "plan", "--exit-code")
	})
	s.step("verify names the pair between which VXLAN is dropped", func(s site) {
		s.sh("w1", `nft 'add table ip fault; add chain ip fault in {type filter hook input priority -10;}; `+
			`add rule ip fault in ip saddr 192.168.64.23 udp dport 8472 drop'`)
		defer s.sh("w1", "nft delete table ip fault")
		report := decode[checks](s, s.slipway(1, "verify", "-o", "json").stdout)
		s.equal(report.results(), "api=passed pods=passed pod-to-pod=failed service=skipped dns=skipped node-port=skipped load-balancer=skipped "+
			"ingress=skipped network-policy=skipped")
		detail := report.Checks[2].Detail
		s.equal(fmt.Sprint(regexp.MustCompile(`\b(cp|w)\d\b`).FindAllString(detail, -1)), "[w1 w3 w3 w1]")
		s.contains(detail, "UDP port 8472")
		s.equal(s.sh("cp1", `kubectl get namespace slipway-verify --ignore-not-found`), "")
	})
	s.longStep("verify notices that only small packets pass", func(s site) {
		s.sh("w1", `nft 'add table ip fault; add chain ip fault in {type filter hook input priority -10;}; `+
			`add rule ip fault in ip saddr 192.168.64.22 udp dport 8472 meta length > 1400 drop'`)
		defer s.sh("w1", "nft delete table ip fault")
		s.contains(s.slipway(1, "verify").stdout, "pods on w1 get small packets from pods on w2, and no full-size ones")
	})
	s.step("the API answers with the VIP holder cut off", func(s site) {
		holder := s.vipHolder()
		s.Logf("the API answered after %s", s.failover(holder))
		s.contains(s.slipway(1, "status").stdout, "Problem: "+holder)
		s.contains(s.refused("host-unreachable", "apply"), holder)
		s.lab("mend", holder)
		s.awaitHealthy()
	})
	s.longStep("the VIP leaves a host whose API server has stopped", func(s site) {
		holder := s.vipHolder()
		s.sh(holder, "mv /etc/kubernetes/manifests/kube-apiserver.yaml /root")
		s.awaitOn(holder, "! ip -4 address | grep 192.168.64.10/")
		s.awaitPage(30*time.Second, "ok", "--insecure", "https://192.168.64.10:6443/readyz")
		s.sh(holder, "mv /root/kube-apiserver.yaml /etc/kubernetes/manifests")
		s.awaitHealthy()
	})
	s.step("the apps come back after every host reboots", func(s site) {
		boot := s.sh("w1", "cat /proc/sys/kernel/random/boot_id")
		s.lab("reboot", "--all")
		if s.sh("w1", "cat /proc/sys/kernel/random/boot_id") == boot {
			s.Fatal("w1 did not reboot")
		}
		begun := time.Now()
		s.servesApps(ingress, 6*time.Minute)
		s.Logf("served again after %s", time.Since(begun).Round(time.Second))
		s.awaitHealthy()
		s.slipway(0, "plan", "--exit-code")
	})
	s.longStep("the first control-plane host and a worker are wiped and join again", func(s site) {
		s.lab("wipe", "cp1", "w3")
		s.contains(s.slipway(0, "apply").stdout, "- etcd member cp1", "- Node w3", "cp1: Join the control plane")
		s.equal(s.identity("cp1"), identity)
		s.isWhole("cp1", "cp2", "cp3")
	})
	s.step("with two of three control-plane hosts wiped, apply makes no new cluster", func(s site) {
		const kept = "sha256sum /etc/kubernetes/pki/ca.crt; ls -d /var/lib/etcd/member"
		before := s.sh("cp3", kept)
		s.lab("wipe", "cp1", "cp2")
		s.contains(s.refused("etcd-member-dead", "apply"), "cp3", "cp1 and cp2", "restore")
		s.equal(s.sh("cp3", kept), before)
		s.lab("wipe", "cp3")
		s.contains(s.refused("leftover-cluster", "apply"), "w1, w2, w3", "restore")
		for _, host := range []string{"cp1", "cp2", "cp3"} {
			s.sh(host, "test ! -e /etc/kubernetes -a ! -e /usr/local/bin/containerd")
		}
	})
}

// fingerprint changes when a service or container restarts, a file is written again or an object is changed.
func (s site) fingerprint() (text string) {
	for _, host := range demoHosts {
		text += s.sh(host, `systemctl show --property=InvocationID containerd kubelet; crictl ps | awk '$NF !~ /^slipway-/ {print $1, $NF}' | sort
			find /etc/kubernetes /etc/containerd /etc/slipway /etc/systemd/system /etc/sysctl.d /usr/local /opt/cni -type f -printf '%p %i %T@\n' | sort`)
	}
	return text + s.sh("cp1", `kubectl get deployments,daemonsets,ingresses -A -o jsonpath='{range .items[*]}{.metadata.name} {.metadata.generation}{"\n"}{end}'
		kubectl get secrets,configmaps,services -A -o jsonpath='{range .items[*]}{.metadata.name} {.metadata.resourceVersion}{"\n"}{end}'`)
}
