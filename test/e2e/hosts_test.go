//go:build e2e && linux

package e2e

import (
	"testing"
)

// TestUnfitHosts plants faults on real hosts. Each is refused by name, with nothing installed.
func TestUnfitHosts(t *testing.T) {
	s := newSite(t, `name: e2e-hosts
ssh: {user: ops}
hosts:
  - {name: one, address: 10.5.0.11, role: control-plane}
  - {name: two, address: 10.5.0.12, role: worker}
controlPlane: {endpoint: 10.5.0.10}
`).up()
	// Root's own login stays open for undoing a fault.
	for _, fault := range []struct{ name, plant, undo, rule, says string }{
		{"no sudo", "mv /etc/sudoers.d/lab /root", "mv /root/lab /etc/sudoers.d", "host-unreachable", "no sudo without a password"},
		{"key rejected", "echo 'DenyUsers ops' >/etc/ssh/sshd_config.d/a.conf; systemctl restart ssh", "rm /etc/ssh/sshd_config.d/a.conf; systemctl restart ssh", "host-unreachable", "rejected every key for the user ops"},
		{"a chatty shell", "echo 'echo Welcome' >/home/user/.bashrc", "rm /home/user/.bashrc", "host-unreachable", "prints text of its own"},
		{"another cluster's etcd", "mkdir /var/lib/etcd/member", "rmdir /var/lib/etcd/member", "leftover-cluster", "/var/lib/etcd/member"},
		{"a clone", "cp /etc/machine-id /root; echo " + s.sh("one", "cat /etc/machine-id") + " >/etc/machine-id", "cat /root/machine-id >/etc/machine-id", "cloned-identity", "machine ID of one"},
	} {
		s.step(fault.name, func(s site) {
			s.sh("root@two", fault.plant)
			s.contains(s.refused(fault.rule, "apply"), "two", fault.says)
			s.sh("root@two", fault.undo)
		})
	}
	for _, fault := range []struct{ name, old, replacement, rule, says string }{
		{"an address that the host lacks", "10.5.0.12", "10.5.0.99", "address-not-on-host", "10.5.0.12/24 on eth0"},
		{"a VIP on another subnet", "10.5.0.10", "10.6.0.10", "vip-off-subnet", "10.6.0.10"},
	} {
		s.step(fault.name, func(s site) {
			defer s.edit("cluster.yaml", fault.old, fault.replacement)()
			s.contains(s.refused(fault.rule, "apply"), fault.says)
		})
	}
	s.step("a host that is off", func(s site) {
		s.lab("stop", "two")
		s.contains(s.refused("host-unreachable", "apply"), "two", "Check that the host is on")
		s.lab("start", "two")
	})
	s.step("no consent", func(s site) {
		s.contains(s.expect(1, s.onLAN(program, "apply", "--bundle", bundle, "--log", "apply.log"), nil).stderr, "nothing was changed")
	})
	s.step("a version that the bundle lacks", func(s site) {
		defer s.edit("cluster.yaml", "ssh:", "versions: {containerd: 2.0.1}\nssh:")()
		s.contains(s.slipway(1, "apply").stderr, "containerd 2.0.1 is needed")
	})
	s.step("nothing was installed", func(s site) {
		for _, host := range []string{"one", "two"} {
			s.equal(s.sh(host, "find /usr/local/bin /etc/sysctl.d -name '*slipway*' -o -name 'containerd*'"), "")
		}
		s.contains(s.slipway(1, "status").stderr, "no host holds the cluster")
	})
	s.step("a changed host key", func(s site) {
		s.sh("two", `rm /etc/ssh/lab_host_key; ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/lab_host_key; systemctl restart ssh`)
		s.contains(s.refused("host-unreachable", "apply"), "two", "has changed")
	})
}
