//go:build e2e && linux

package e2e

import (
	"testing"
)

const ownRoute = `{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: shop}, spec: {routes: [{kind: Rule, match: 'Host("shop")'}]}}`

// TestK3sKeepsRoutes gives a pool, and then Slipway's Traefik, to a k3s that runs its own.
func TestK3sKeepsRoutes(t *testing.T) {
	long(t)
	s := newSite(t, `name: e2e-k3s-routes
kubernetes: {distribution: k3s, version: 1.34.3, patches: {k3s: {disable-network-policy: true}}}
registries: [{name: registry.example.test, mirrors: ["http://10.6.0.1:5000/hub"]}]
controlPlane: {endpoint: 10.6.0.10}
hosts: [{name: cp1, address: 10.6.0.11, role: control-plane}]
`).withStandIn("1.34.3").up()
	const charts = "kubectl get helmcharts --namespace kube-system --output name; kubectl get ingressroutes --output name"
	s.slipway(0, "apply")
	s.sh("cp1", "kubectl create --filename - <<'END'\n"+ownRoute+"\nEND")
	s.step("a server whose etcd does not answer is not ready for the VIP", func(s site) {
		const check = `pod=$(crictl ps --quiet --name keepalived 2>/dev/null)
			ask() { crictl exec --sync --timeout 3 $pod sh /etc/kubernetes/keepalived/check.sh ready &>/dev/null && echo yes || echo no; }
			etcd=$(pgrep -x etcd); ask; kill -STOP $etcd; ask; kill -CONT $etcd`
		s.equal(s.sh("cp1", check), "yes\nno")
	})
	s.step("a pool leaves k3s its Traefik", func(s site) {
		s.write("cluster.yaml", s.read("cluster.yaml")+"loadBalancer: {pools: [{name: lan, addresses: [10.6.0.100]}]}\n")
		s.slipway(0, "apply")
		s.contains(s.sh("cp1", charts), "io/traefik\n", "io/traefik-crd\n", "/shop")
		s.slipway(0, "plan", "--exit-code")
	})
	s.step("the routes outlive it", func(s site) {
		s.write("cluster.yaml", s.read("cluster.yaml")+"ingress: {controller: traefik}\n")
		s.contains(s.slipway(0, "apply").stdout, "k3s's own traefik", "Start Traefik")
		s.equal(s.sh("cp1", charts), "ingressroute.traefik.io/shop")
		s.k3sIsWhole(1, "cp1")
	})
}

// TestK3sAdoptedServers restores and removes servers whose configuration is their owner's.
func TestK3sAdoptedServers(t *testing.T) {
	long(t)
	// cp2 is first, so the restore runs on a server whose configuration names another.
	const second = "  - {name: cp2, address: 10.6.0.12, role: control-plane}\n"
	s := newSite(t, `name: e2e-k3s-adopted
adopt: true
kubernetes: {distribution: k3s}
network: {podCIDR: 10.52.0.0/16}
controlPlane: {endpoint: 10.6.0.11, vip: none}
hosts:
`+second+"  - {name: cp1, address: 10.6.0.11, role: control-plane}\n").withStandIn("1.34.3").up()
	s.installK3s("cp1", "--cluster-init --node-name=cp1 --node-ip=10.6.0.11")
	s.sh("cp2", `mkdir -p /etc/rancher/k3s /var/lib/rancher/k3s/agent/pod-manifests; echo '# mine' >/var/lib/rancher/k3s/agent/pod-manifests/mine.yaml
		echo '{server: "https://10.6.0.11:6443", kubelet-arg: [max-pods=55], `+
		`token: "`+s.sh("cp1", "cat /var/lib/rancher/k3s/server/token")+`"}' >/etc/rancher/k3s/config.yaml`)
	s.installK3s("cp2", "--node-name=cp2 --node-ip=10.6.0.12")
	s.slipway(0, "apply")
	s.step("restore leaves them their configuration", func(s site) {
		const own = `find /etc/rancher/k3s /etc/systemd/system/k3s.service /var/lib/rancher/k3s/agent/pod-manifests ` +
			`-type f -not -name k3s.yaml | sort | xargs sha256sum`
		before := s.sh("cp1", own) + s.sh("cp2", own)
		s.slipway(0, "backup", "k3s.backup")
		s.slipway(0, "restore", "k3s.backup")
		s.equal(s.sh("cp1", own)+s.sh("cp2", own), before)
		s.equal(s.sh("cp1", "k3s kubectl get node cp2 --output jsonpath='{.status.capacity.pods}'"), "55")
		s.k3sIsWhole(2, "cp1", "cp2")
	})
	s.step("one that etcd has removed stays out", func(s site) {
		s.edit("cluster.yaml", second, "")
		// The run is held up between the removal and the wipe.
		s.sh("cp2", `printf '#!/bin/sh\ncase "$*" in *disable*) exit 1;; esac; exec /bin/systemctl "$@"\n' >/usr/local/sbin/systemctl; `+
			`chmod +x /usr/local/sbin/systemctl`)
		s.contains(s.slipway(1, "apply", "--prune").String(), "cp2: Remove the etcd member done")
		s.awaitOn("cp2", `journalctl --unit k3s | grep 'has been removed from etcd' || [ -s /var/log/k3s-refusals ] ||
			{ journalctl --unit k3s --lines 30; false; }`)
		s.equal(s.sh("cp2", "rm /usr/local/sbin/systemctl; cat /var/log/k3s-refusals 2>/dev/null || true"), "")
		s.slipway(0, "apply", "--prune")
		s.equal(s.sh("cp2", "find /etc/systemd/system -name '*slipway*'"), "")
		s.k3sIsWhole(1, "cp1")
	})
}
