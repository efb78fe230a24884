//go:build e2e && linux

package e2e

import (
	"testing"
	"time"
)

const usedVMFile = `name: e2e-vm-used
ssh: {user: ops}
hosts:
  - {name: cp1, address: 10.34.0.11, role: control-plane}
  - {name: vm, address: 10.34.0.21, role: worker}
ingress: {controller: none}
`

const passedWithNoPool = "api=passed pods=passed pod-to-pod=passed service=passed dns=passed node-port=passed load-balancer=skipped " +
	"ingress=skipped network-policy=passed"

const runDockerApp = `mkdir -p /srv/app/www; cp /bin/busybox /srv/app; echo 'Hello from Docker' >/srv/app/www/index.html
tar -C /srv/app -c . | docker import - app
docker run --detach --name app --restart always --publish 8080:80 app /busybox httpd -f -h /www; sync`

func TestVMWithDockerAndUFW(t *testing.T) {
	emulated(t)
	s := newSite(t, usedVMFile)
	s.up("--vm", "vm", "--image", s.cloudImage("bookworm", "ufw,ifupdown,docker.io,apparmor,busybox-static"))
	const started = "docker inspect --format '{{.State.Running}} {{.State.StartedAt}}' app"
	serves := func(s site) { s.awaitPage(10*time.Minute, "Hello from Docker", "http://10.34.0.21:8080") }
	restarts := func(s site) {
		s.sh("vm", "docker restart --time 1 app; docker exec app /busybox true")
		serves(s)
	}
	s.awaitOn("vm", "systemctl is-active docker")
	s.sh("vm", "ufw allow from 10.34.0.1 to any port 22 proto tcp; ufw --force enable\n"+runDockerApp)
	serves(s)

	s.step("apply leaves Docker's container running", func(s site) {
		before := s.sh("vm", started)
		s.equal(s.slowly("apply"), passedWithNoPool)
		s.equal(s.sh("vm", started), before)
		serves(s)
	})
	s.sideStep("Docker starts containers with the new containerd", restarts)
	s.sideStep("a scan finds only the documented ports, and Docker's", func(s site) {
		s.equal(s.scan("vm", "10.34.0.21", "cp1"), "lan=22,8080 pod=8080,10250")
	})
	s.sideStep("both come back after a power cut", func(s site) {
		s.cutPower("vm")
		serves(s)
		s.equal(s.slowly("verify"), passedWithNoPool)
	})
	s.step("reset strands no container on the old containerd", func(s site) {
		s.contains(s.slipway(1, "reset", "--wait", "20m").stderr, "which are no pods: moby/"+s.sh("vm", "docker ps --quiet"))
		restarts(s)
		s.sh("vm", "docker stop --time 1 app")
	})
	s.step("Docker works after a reset", func(s site) {
		s.slipway(0, "reset", "--wait", "20m")
		s.sh("vm", "test ! -e /usr/local/bin/containerd; docker start app")
		restarts(s)
	})
}

// cloud-init has done its work while the policy was permissive. The zone dmz lets in SSH alone.
const enforce = `touch /etc/cloud/cloud-init.disabled; sed -i s/^SELINUX=.*/SELINUX=enforcing/ /etc/selinux/config; restorecon -R /etc /home; setenforce 1
firewall-cmd --set-default-zone dmz`

func TestVMWithSELinuxAndFirewalld(t *testing.T) {
	emulated(t)
	s := newSite(t, usedVMFile+"kubernetes: {patches: {kubelet: {failSwapOn: false}}}\n")
	s.up("--vm", "vm", "--image", s.cloudImage("bookworm", "firewalld,network-manager,selinux-policy-default,policycoreutils"))
	const state = `echo $(getenforce) firewalld=$(firewall-cmd --state) swaps=$(swapon --noheadings | wc -l) \
		$(nmcli --terse --fields type,state device | grep -E '^(ethernet:connected|vxlan:)' | sort)`
	const kept = "Enforcing firewalld=running swaps=1 ethernet:connected"
	s.awaitOn("vm", "firewall-cmd --state")
	s.sh("vm", addSwap+"\n"+enforce)
	s.equal(s.sh("vm", state), kept)

	s.step("apply keeps SELinux, the firewall and swap", func(s site) {
		s.equal(s.slowly("apply"), passedWithNoPool)
		s.equal(s.sh("vm", state), kept+" vxlan:unmanaged")
	})
	s.sideStep("a scan finds only the documented ports", func(s site) { s.equal(s.scan("vm", "10.34.0.21", "cp1"), "lan=22 pod=10250") })
	s.step("after a power cut it is ready again with no help", func(s site) {
		s.cutPower("vm")
		s.equal(s.slowly("verify"), passedWithNoPool)
		s.equal(s.sh("vm", state), kept+" vxlan:unmanaged")
		s.slipway(0, "plan", "--exit-code", "--wait", "20m")
	})
}
