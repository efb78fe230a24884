//go:build e2e && linux

package e2e

import (
	"os"
	"strings"
	"testing"
)

const hostsFile = `name: e2e-hosts
ssh: {user: ops}
hosts:
  - {name: one, address: 10.5.0.11, role: control-plane}
  - {name: two, address: 10.5.0.12, role: worker}
controlPlane: {endpoint: 10.5.0.10}
loadBalancer: {pools: [{name: lan, addresses: [10.5.0.100-10.5.0.109]}]}
network: {podCIDR: 10.244.0.0/16, serviceCIDR: 10.96.0.0/12}
`

// twosPort is the switch's end of the cable of 10.5.0.12.
const twosPort = "h0a05000c"

// hostFaults are on hosts that hold no cluster. Root's own login stays open for undoing them.
func hostFaults(s site) []fault {
	const root, sshd = "root@two", "/etc/ssh/sshd_config.d/a.conf; systemctl restart ssh"
	faults := []fault{
		{name: "no sudo", rule: "host-unreachable", says: "sudo does not let ops", plant: on(root, "mv /etc/sudoers.d/lab /root"),
			fix: by(on(root, "mv /root/lab /etc/sudoers.d"))},
		{name: "key rejected", rule: "host-unreachable", says: "rejected every key for the user ops", plant: on(root, "echo 'DenyUsers ops' >"+sshd),
			fix: by(on(root, "rm "+sshd))},
		{name: "a host that is off", rule: "host-unreachable", says: "10.5.0.12:22", plant: func(s site) { s.lab("stop", "two") },
			fix: by(func(s site) { s.lab("start", "two") })},
		{name: "another cluster's etcd", rule: "leftover-cluster", says: "/var/lib/etcd/member", plant: on("two", "mkdir /var/lib/etcd/member"),
			fix: by(on("two", "rmdir /var/lib/etcd/member"))},
		{name: "another cluster's bridge", rule: "leftover-cluster", says: "the link cni0, /etc/cni/net.d/10-old.conflist",
			plant: on("two", "ip link add cni0 type bridge; mkdir -p /etc/cni/net.d; touch /etc/cni/net.d/10-old.conflist")},
		{name: "a clone", rule: "cloned-identity", says: "machine ID of one", plant: on("two", "echo "+s.sh("one", "cat /etc/machine-id")+" >/etc/machine-id")},
		{name: "an old release", rule: "os-unsupported", says: "too old", plant: on("two", `sed -i 's/^VERSION_ID=.*/VERSION_ID="10"/' /etc/os-release`),
			fix: by(on("two", `sed -i 's/"10"/"12"/' /etc/os-release`))},
		{name: "a full disk", rule: "resources-low", says: "/var/lib/etcd has 64 MiB free", plant: on("one", "mount -t tmpfs -o size=64m small /var/lib/etcd"),
			fix: by(on("one", "umount /var/lib/etcd"))},
		{name: "an address that the host lacks", rule: "address-not-on-host", says: "10.5.0.12/24 on eth0", plant: inFile("10.5.0.12", "10.5.0.99"),
			fix: by(inFile("10.5.0.99", "10.5.0.12"))},
		{name: "a leased address", rule: "address-from-dhcp", says: "On one",
			plant: on("one", "ip address change 10.5.0.11/24 dev eth0 valid_lft 3600 preferred_lft 3600"),
			fix:   by(on("one", "ip address change 10.5.0.11/24 dev eth0 valid_lft forever preferred_lft forever"))},
		{name: "a VIP on another subnet", rule: "vip-off-subnet", says: "10.6.0.10", plant: inFile("10.5.0.10}", "10.6.0.10}"),
			fix: by(inFile("10.6.0.10", "10.5.0.10"))},
		{name: "a foreign machine on the VIP", rule: "vip-conflict", says: "02:53:0a:05:00:01",
			plant: onSwitch("ip", "address", "add", "10.5.0.10/32", "dev", "lan"),
			fix:   func(s site, f finding) { s.edit("cluster.yaml", "10.5.0.10}", s.suggestion(f)+"}") }},
		{name: "a foreign machine in the pool", rule: "pool-address-in-use", says: "10.5.0.104 (another machine",
			plant: onSwitch("ip", "address", "add", "10.5.0.104/32", "dev", "lan"), fix: withSuggestion("10.5.0.100-10.5.0.109")},
		{name: "the gateway in a pool", rule: "pool-address-in-use", says: "10.5.0.1 (the gateway)",
			plant: inFile("addresses: [", "addresses: [10.5.0.1-10.5.0.2, "), fix: withSuggestion("10.5.0.1-10.5.0.2")},
		{name: "a pool on another subnet", rule: "pool-off-subnet", says: "10.5.7.1", plant: inFile("addresses: [", "addresses: [10.5.7.1-10.5.7.4, "),
			fix: withSuggestion("10.5.7.1-10.5.7.4")},
		{name: "a pool over the nodes", rule: "pool-overlaps-host", says: "host two", plant: inFile("addresses: [", "addresses: [10.5.0.12-10.5.0.12, "),
			fix: withSuggestion("10.5.0.12-10.5.0.12")},
		{name: "a route in the pod range", rule: "cidr-overlap", says: "a route of two", plant: on("two", "ip route add 10.244.8.0/24 via 10.5.0.1"),
			fix: withSuggestion("10.244.0.0/16")},
		{name: "a name server in the service range", rule: "cidr-overlap", says: "a name server of one",
			plant: on("one", "echo nameserver 10.100.0.53 >>/etc/resolv.conf"), fix: withSuggestion("10.96.0.0/12")},
		{name: "the API's port is taken", rule: "port-in-use", says: "systemd-socket- (process",
			plant: on("one", "systemd-run --unit=squatter systemd-socket-activate --listen=6443 --accept true"), fix: by(on("one", "systemctl stop squatter"))},
		{name: "the kubelet's port is blocked", rule: "port-blocked", says: "TCP port 10250 (the kubelet) is blocked from one to two.",
			plant: drop("two", "input", "tcp dport 10250"), fix: undrop("two")},
		{name: "the API's port is rejected", rule: "port-blocked", says: "TCP port 6443 (the API server) is blocked from two to one.",
			plant: on("one", "iptables -A INPUT -p tcp --dport 6443 -j REJECT"), fix: by(on("one", "iptables -F"))},
		{name: "VXLAN is blocked", rule: "port-blocked", says: "UDP port 8472 (flannel's VXLAN) is blocked from two to one.",
			plant: drop("one", "input", "udp dport 8472"), fix: undrop("one")},
		{name: "a smaller MTU on the switch", rule: "mtu-mismatch", says: "and those of 1400 pass",
			plant: onSwitch("ip", "link", "set", twosPort, "mtu", "1400"), fix: by(onSwitch("ip", "link", "set", twosPort, "mtu", "1500"))},
		{name: "a smaller MTU on a host", rule: "mtu-mismatch", says: "On two, eth0 has an MTU of 1400", plant: on("two", "ip link set eth0 mtu 1400")},
		{name: "rules in both back ends", rule: "iptables-split", says: "On two",
			plant: on("two", "iptables-legacy -A INPUT -j ACCEPT; iptables-nft -A INPUT -j ACCEPT"), fix: by(on("two", "iptables-legacy -F"))},
		{name: "swap in fstab", rule: "swap-enabled", says: "/swap.img in /etc/fstab", plant: on("two", "echo '/swap.img none swap sw 0 0' >>/etc/fstab")},
		{name: "Docker's containerd", rule: "runtime-misconfigured", says: "turns the CRI off",
			plant: on("two", `mkdir /etc/containerd; echo 'disabled_plugins = ["cri"]' >/etc/containerd/config.toml`),
			fix:   by(on("two", "rm -r /etc/containerd"))},
		{name: "a local resolver", rule: "resolver-loop", says: "127.0.0.1", plant: on("two", "echo nameserver 127.0.0.1 >/etc/resolv.conf"),
			fix: by(on("two", "echo nameserver 10.5.0.1 >/etc/resolv.conf"))},
		{name: "a proxy with no exceptions", rule: "proxy-exceptions", says: ".svc",
			plant: on("two", "systemctl set-environment HTTPS_PROXY=http://me:"+mark+"@10.5.0.1:3128"),
			fix:   by(on("two", "systemctl set-environment 'NO_PROXY=10.0.0.0/8,.svc,.cluster.local,localhost,127.0.0.1'"))},
		{name: "forwarding is off", rule: "forwarding-off", says: "On one, two", plant: func(site) {}},
	}
	// This one is the machine's own kernel's to have.
	if _, err := os.Stat("/proc/net/ip_vs"); err != nil {
		faults = append(faults, fault{name: "no IPVS", rule: "kernel-feature-missing", says: "lacks ip_vs",
			plant: inFile("network: {", "network: {proxyMode: ipvs, "), fix: by(inFile("proxyMode: ipvs, ", ""))})
	}
	return faults
}

// hostState is all that a look at a host could leave behind.
const hostState = `find / -xdev \( -path /var/log -o -path /var/lib/sudo -o -path /run -o -path /var/lib/systemd -o -path /var/lib/cni -o -path /usr/share ` +
	`-o -path /usr/lib \) -prune -o -not -type d -printf '%p %s %T@\n' | sort
ls -A /var/lib/etcd /var/lib; ss --no-header --listening --numeric --tcp --udp | awk '{print $1, $5}' | sort; ` +
	`ip -oneline -4 address | grep -v /32 | cut -d" " -f2-8; ip route; sysctl net.ipv4.ip_forward
pgrep -c -f 'systemd-socke[t]|slee[p] 600|/dev/ud[p]' || true`

func TestUnfitHosts(t *testing.T) {
	s := newSite(t, hostsFile).up()
	s.step("check finds nothing on fresh hosts, and leaves nothing", func(s site) {
		before := s.sh("one", hostState)
		for _, found := range s.diagnose("check").unusual() {
			s.equal(found.Severity+" "+found.Rule, "info forwarding-off")
		}
		s.equal(s.sh("one", hostState), before)
	})
	s.step("init writes a file that passes check", func(s site) {
		s.sh("one", "ip route add 10.244.0.0/15 via 10.5.0.1")
		onSwitch("ip", "address", "add", "10.5.0.250/32", "dev", "lan")(s)
		s.contains(s.slipway(0, "init", "-f", "new.yaml", "ops@10.5.0.11", "ops@two").stderr, "DHCP")
		s.contains(s.read("new.yaml"), "{name: one, address: 10.5.0.11, role: control-plane}",
			"{name: two, address: 10.5.0.12, role: worker, ssh: {address: two}}", "[10.5.0.240-10.5.0.249]", "podCIDR: 10.246.0.0/16")
		s.slipway(0, "check", "-f", "new.yaml")
		s.contains(s.slipway(1, "init", "-f", "new.yaml", "one").stderr, "never overwrites")
		s.sh("one", "ip route delete 10.244.0.0/15")
	})
	s.step("no consent", func(s site) {
		s.contains(s.expect(1, s.onLAN(program, "apply", "--bundle", bundle, "--log", "apply.log"), nil).stderr, "nothing was changed")
	})
	s.step("a version that the bundle lacks", func(s site) {
		defer s.edit("cluster.yaml", "ssh:", "versions: {containerd: 2.0.1}\nssh:")()
		s.contains(s.slipway(1, "apply").stderr, "containerd 2.0.1 is needed")
	})
	s.step("apply checks first", func(s site) {
		drop("two", "input", "udp dport 8472")(s)
		s.contains(s.refused("port-blocked", "apply"), "from one to two")
		undrop("two")(s, finding{})
	})
	s.step("nothing was installed", func(s site) {
		for _, host := range []string{"one", "two"} {
			s.equal(s.sh(host, "find /usr/local/bin /etc/sysctl.d -name '*slipway*' -o -name 'containerd*'"), "")
		}
		s.contains(s.slipway(1, "status").stderr, "no host holds the cluster")
	})
	s.step("check names planted faults", func(s site) { s.plantAll(hostFaults(s), "check") })
	if _, err := os.Stat("/sys/fs/cgroup/cgroup.controllers"); err != nil {
		s.step("with no bundle, check judges only a version that the file gives", func(s site) {
			s.contains(s.expect(0, s.onLAN(program, "check"), nil).stdout, "cgroup-v1", "the version is open")
			undo := s.edit("cluster.yaml", "ssh:", "kubernetes: {version: 1.37}\nssh:")
			s.contains(s.expect(3, s.onLAN(program, "check"), nil).stdout, "error: cgroup-v1")
			undo()
			s.edit("cluster.yaml", "ssh:", "waive: [cgroup-v1]\nssh:")
			s.expect(0, s.onLAN(program, "check"), nil)
		})
	}
	s.step("a changed host key", func(s site) {
		s.sh("two", `rm /etc/ssh/lab_host_key; ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/lab_host_key; systemctl restart ssh`)
		s.contains(s.refused("host-unreachable", "apply"), "two", "has changed")
	})
	if strings.Contains(s.transcript.String(), mark) {
		s.Error("a planted secret was shown")
	}
}
