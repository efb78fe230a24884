//go:build e2e && linux

package e2e

import (
	"strings"
	"testing"
)

const usedHostFile = `name: e2e-used
kubernetes: {patches: {kubelet: {failSwapOn: false}}}
hosts: [{name: one, address: 10.22.0.11, role: control-plane}]
ingress: {controller: none}
system: {files: [{path: /etc/app.conf, content: "password=` + mark + `\n"}]}
`

// usedHost has a containerd with its own unit and root, swap, and a disk for etcd.
const usedHost = `mkdir -p /etc/containerd /var/lib/etcd/lost+found /var/lib/rancher/docker; echo '/swap.img none swap noauto 0 0' >>/etc/fstab
echo 'root = "/var/lib/rancher/docker"' >/etc/containerd/config.toml
printf '#!/bin/sh\nexec sleep infinity\n' >/usr/bin/containerd; chmod +x /usr/bin/containerd
printf '[Service]\nExecStart=/usr/bin/containerd \\\n --log-level=warn\nNice=1\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/containerd.service
systemctl daemon-reload`

const podmansPort = `iptables -t nat -N CNI-HOSTPORT-DNAT || true
iptables -t nat -N CNI-DN-0123456789abcdef01234; iptables -t nat -A CNI-HOSTPORT-DNAT -p tcp --dport 81 -j CNI-DN-0123456789abcdef01234
iptables -t nat -A CNI-DN-0123456789abcdef01234 -p tcp -j DNAT --to-destination 10.88.0.2:80`

// leftHostPort is what a pod with a host port leaves when its runtime dies.
const leftHostPort = `iptables -t nat -N CNI-DN-fedcba9876543210fedcb; ` +
	`iptables -t nat -A CNI-DN-fedcba9876543210fedcb -p tcp -j DNAT --to-destination 10.244.0.99:80
iptables -t nat -A CNI-HOSTPORT-DNAT -p tcp -m comment --comment 'dnat name: "cbr0" id: "1"' --dport 82 -j CNI-DN-fedcba9876543210fedcb`

func TestUsedHost(t *testing.T) {
	long(t)
	s := newSite(t, usedHostFile).up()
	const theirs = "cat /etc/fstab /etc/containerd/config.toml; systemctl cat containerd"
	s.sh("one", usedHost)
	before := s.sh("one", theirs)
	s.step("apply builds a cluster on it", func(s site) {
		s.slipway(0, "plan")
		s.slipway(0, "apply")
	})
	s.sideStep("it keeps what the user has set", func(s site) {
		s.contains(s.sh("one", "ps -o nice=,args= -C containerd; ls /var/lib/rancher/docker; cat /etc/fstab"),
			"1 /usr/local/bin/containerd --log-level=warn", "io.containerd.content.v1.content", "\n/swap.img none swap noauto 0 0")
		s.equal(s.sh("one", "ls -A /var/lib/containerd; cat /etc/app.conf"), "password="+mark)
		if strings.Contains(s.transcript.String()+s.read("apply.log"), mark) {
			s.Error("the content of the user's file was shown")
		}
		s.slipway(0, "plan", "--exit-code")
	})
	s.sideStep("the node has reserves, open files and time to shut down", func(s site) {
		s.sh("one", `eval "$(kubectl get node one -o jsonpath='all={.status.capacity.memory} pods={.status.allocatable.memory}')"; `+
			`test $((${all%Ki} - ${pods%Ki})) -gt $((256 << 10))`)
		s.sh("one", `test $(awk '/open files/ {print $4}' /proc/$(pgrep -o pause)/limits) -gt 1024`)
		s.awaitOn("one", "systemd-inhibit --list | grep kubelet")
	})
	s.sideStep("a new host name loses no node", func(s site) {
		s.sh("one", "hostname leased; systemctl restart kubelet; kubectl -n kube-node-lease delete lease one")
		s.awaitOn("one", "kubectl -n kube-node-lease get lease one")
	})
	s.sideStep("a reboot stops the pods first, and the node comes back", func(s site) {
		s.slipway(0, "reboot")
		s.sh("one", "kubectl get events --field-selector reason=Shutdown -o name | grep .")
		s.awaitHealthy()
	})
	s.step("reset leaves what is not the cluster's", func(s site) {
		s.sh("one", podmansPort+"\n"+leftHostPort)
		s.slipway(0, "reset")
		s.equal(s.sh("one", theirs), before)
		s.equal(s.sh("one", "iptables-save | grep -o 'CNI-DN-[0-9a-f]*' | uniq -c | xargs"), "3 CNI-DN-0123456789abcdef01234")
		s.equal(s.sh("one", "iptables-save | grep -i kube || true; grep -rls 'by Slipway' /etc || true; ls /var/lib/etcd"), "lost+found")
	})
}
