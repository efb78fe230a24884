//go:build e2e && linux

package e2e

import (
	"strings"
	"testing"
)

const firewallsFile = `name: e2e-firewalls
hosts:
  - {name: cp1, address: 10.21.0.11, role: control-plane}
  - {name: cp2, address: 10.21.0.12, role: control-plane}
  - {name: w1, address: 10.21.0.21, role: worker}
` + spareWorker + `controlPlane: {endpoint: 10.21.0.10}
loadBalancer: {pools: [{name: lan, addresses: [10.21.0.100-10.21.0.101]}]}
ingress: {controller: none}
`

const spareWorker = "  - {name: w2, address: 10.21.0.22, role: worker}\n"

// unpackFirewalls makes an archive of Debian's ufw and firewalld with all that they need, and prints its path. polkit has no user there, and root needs none.
const unpackFirewalls = `archive=$SLIPWAY_CACHE/debs/firewalls.tar
if [ ! -e "$archive" ]; then
  rm -rf "$archive.root"; mkdir -p "${archive%/*}"
  unshare --mount mmdebstrap --quiet --variant=extract --include=ufw,firewalld bookworm "$archive.root" >&2
  tar -C "$archive.root" --exclude=usr/share/{doc,locale,man} --exclude='*PolicyKit1.service' -cf "$archive.partial" \
    usr lib etc/{ufw,firewalld,default,protocols,services}
  mv "$archive.partial" "$archive"; rm -rf "$archive.root"
fi
echo "$archive"`

// Each lets in SSH from the LAN's gateway alone. firewalld has the interface in another zone than its default one.
const (
	startUFW = `cp /usr/share/ufw/iptables/*.rules /usr/share/ufw/ufw.conf /etc/ufw; sed -i s/^IPV6=yes/IPV6=no/ /etc/default/ufw; ` +
		`sed -i s/^LOGLEVEL=.*/LOGLEVEL=off/ /etc/ufw/ufw.conf
ufw allow from 10.21.0.1 to any port 22 proto tcp; ufw --force enable`
	startFirewalld = `sed -i s/^IPv6_rpfilter=.*/IPv6_rpfilter=no/ /etc/firewalld/firewalld.conf; mkdir -p /etc/firewalld/zones
echo '<zone><interface name="eth0"/><rule family="ipv4"><source address="10.21.0.1"/><service name="ssh"/><accept/></rule></zone>' >/etc/firewalld/zones/lan.xml
systemctl daemon-reload; systemctl reload dbus; systemctl enable --now firewalld; ` +
		`timeout 60 sh -c 'until firewall-cmd --state; do sleep 1; done' || { tail /var/log/firewalld; exit 1; }`
	listRules = `if [ -e /run/firewalld ]; then firewall-cmd --list-all-zones; firewall-cmd --permanent --list-all-zones; ` +
		`else ufw show added; fi | grep -E '10\.2|/tcp' || true
iptables-save | grep SLIPWAY || true; nft list table ip slipway 2>/dev/null || true`
)

// enterPod runs the command after it in a pod's network.
func enterPod(name string) string {
	return `nsenter --net --target $(crictl inspectp -o go-template --template '{{.info.pid}}' $(crictl pods --quiet --state ready --name ` + name + `))`
}

// reaches says which of some ports a host's CNI-made pod, or with no pod the host itself, can connect to.
func (s site) reaches(host, pod string, targets ...string) string {
	enter := ""
	if pod != "" {
		enter = enterPod(pod)
	}
	return s.sh(host, `enter="`+enter+`"; $enter true; for to in `+strings.Join(targets, " ")+`; do
		if $enter timeout 2 bash -c ": </dev/tcp/${to/://}" 2>/dev/null; then echo $to; fi & done | sort | xargs`)
}

// sideStep is a step on which no later one builds, so the test goes on after its failure.
func (s site) sideStep(name string, work func(site)) {
	s.TB.(*testing.T).Run(name, func(t *testing.T) {
		s.TB = t
		work(s)
	})
}

// TestFirewalls has the real ufw and firewalld, with the rules that the released program wrote.
func TestFirewalls(t *testing.T) {
	long(t)
	s := newSite(t, firewallsFile).up()
	rules := map[string]string{}
	s.step("the hosts turn their firewalls on", func(s site) {
		archive := s.tool(".", "bash", "-euc", unpackFirewalls)
		for host, start := range map[string]string{"cp1": startUFW, "cp2": startFirewalld, "w1": startUFW, "w2": startFirewalld} {
			s.expect(0, s.onLAN("sh", "-c", `ssh "$0" sudo tar -C / --skip-old-files --keep-directory-symlink -x <"$1"`, host, archive), nil)
			s.sh(host, start)
			rules[host] = s.sh(host, listRules)
		}
	})
	s.edit("cluster.yaml", spareWorker, "")
	const containers = `kubectl get pods -A -o jsonpath='{range .items[?(@.metadata.labels.run)]}{.status.containerStatuses[*].containerID}{end}'`
	var before string
	s.step("the released program lets pods reach etcd and sshd", func(s site) {
		oldProgram, oldBundle := s.released()
		s.expect(0, s.onLAN(oldProgram, "apply", "--yes", "--log", "apply.log", "--bundle", oldBundle), nil)
		s.sh("cp1", `for n in cp1 cp2; do kubectl run on-$n --image busybox:1.35.0 --overrides "{\"spec\": {\"nodeName\": \"$n\"}}" -- sleep 3600; done
			kubectl wait --for condition=Ready pod --all --timeout 90s`)
		s.equal(s.reaches("cp1", "on-cp1", "10.21.0.11:22", "10.21.0.12:2379"), "10.21.0.11:22 10.21.0.12:2379")
		before = s.sh("cp1", containers)
	})
	s.step("apply narrows the rules, as one worker replaces another", func(s site) {
		s.edit("cluster.yaml", "  - {name: w1, address: 10.21.0.21, role: worker}\n", spareWorker)
		s.slipway(0, "apply", "--prune")
		s.equal(s.sh("cp1", containers), before)
	})
	s.sideStep("the host that left has no rules, and is in none", func(s site) {
		s.equal(s.sh("w1", listRules), rules["w1"])
		for _, host := range []string{"cp1", "cp2", "w2"} {
			if now := s.sh(host, listRules); strings.Contains(now, "10.21.0.21") ||
				!strings.Contains(now, "10.21.0.1 ") && !strings.Contains(now, `"10.21.0.1"`) {
				s.Errorf("%s has rules for the host that left, or lacks the user's own:\n%s", host, now)
			}
		}
	})
	s.sideStep("pods and workers reach neither etcd nor sshd", func(s site) {
		closed := []string{"10.21.0.1{1,2}:{22,2379,2380}", "10.21.0.10:{22,2379}", "10.21.0.22:22"}
		for host, pod := range map[string]string{"cp1": "on-cp1", "cp2": "on-cp2", "w2": ""} {
			want := "10.21.0.10:6443 10.21.0.11:10250 10.21.0.12:10250"
			if pod == "" {
				want += " 10.21.0.22:22"
			}
			if got := s.reaches(host, pod, append(closed, "10.21.0.10:6443", "10.21.0.1{1,2}:10250")...); got != want {
				s.Errorf("from %s %s, these answer: %s\n%s", host, pod, got, s.sh(host, listRules))
			}
		}
	})
	s.sideStep("one host has the VIP, and nothing is left to do", func(s site) {
		const holds = "ip -oneline address show to 10.21.0.10 | sed s/.*/VIP/"
		s.equal(s.sh("cp1", holds)+s.sh("cp2", holds), "VIP")
		s.slipway(0, "plan", "--exit-code")
		s.slipway(0, "doctor")
	})
	s.step("reset leaves only the user's rules", func(s site) {
		s.slipway(0, "reset")
		for _, host := range []string{"cp1", "cp2", "w2"} {
			s.equal(s.sh(host, listRules), rules[host])
		}
	})
}
