//go:build e2e && linux

package e2e

import (
	"strings"
	"testing"
)

// The taint keeps the add-ons' Deployments off the slow host.
const vmWorkerFile = `name: e2e-vm
ssh: {user: ops}
hosts:
  - {name: cp1, address: 10.31.0.11, role: control-plane}
  - {name: w1, address: 10.31.0.21, role: worker}
  - {name: vm, address: 10.31.0.22, role: worker, taints: ["slow=yes:NoSchedule"], system: {dataFolder: /mnt/second}}
loadBalancer: {pools: [{name: lan, addresses: [10.31.0.100-10.31.0.103]}]}
`

const (
	addSwap = `fallocate -l 64M /swap; chmod 600 /swap; mkswap -q /swap; echo '/swap none swap sw 0 0' >>/etc/fstab; swapon -a; sync`
	addDisk = `mke2fs -q -t ext4 /dev/vdb; mkdir /mnt/second; echo '/dev/vdb /mnt/second ext4 defaults 0 2' >>/etc/fstab
systemctl daemon-reload; mount /mnt/second; sync`
)

// kernelState is what only a host with its own kernel can show.
const kernelState = `echo $(stat -fc %T /sys/fs/cgroup) swaps=$(swapon --noheadings | wc -l) \
	modules=$(lsmod | grep -cE '^(br_netfilter|overlay) ') inotify=$(sysctl -n fs.inotify.max_user_instances) \
	data=$(df --output=source /var/lib/containerd /var/lib/kubelet 2>/dev/null | grep -c vdb)`

func TestVMWorker(t *testing.T) {
	emulated(t)
	s := newSite(t, vmWorkerFile).up("--vm", "VM")
	const prepared = "cgroup2fs swaps=0 modules=2 inotify=8192 data=2"

	s.step("the twin has a kernel of its own, with swap and without the modules", func(s site) {
		s.sh("vm", addSwap+"\n"+addDisk)
		s.equal(s.sh("vm", kernelState), "cgroup2fs swaps=1 modules=0 inotify=128 data=0")
		s.contains(s.expect(1, s.run("lab", "up", "--vm", "w1"), nil).stderr, "has w1 already, as another kind of twin")
	})
	s.step("apply prepares it, and verify passes", func(s site) {
		s.equal(s.slowly("apply"), allPassed)
		s.equal(s.sh("vm", kernelState), prepared)
	})
	s.step("after a power cut it is ready again with no help", func(s site) {
		s.cutPower("vm")
		s.equal(s.sh("vm", kernelState), prepared)
		s.equal(s.slowly("verify"), allPassed)
		s.slipway(0, "plan", "--exit-code", "--wait", "20m")
	})
}

// The kit has no MetalLB and no Traefik for arm64.
const vmARM64File = `name: e2e-vm-arm
hosts:
  - {name: cp1, address: 10.37.0.11, role: control-plane}
  - {name: w1, address: 10.37.0.21, role: worker}
  - {name: pi, address: 10.37.0.22, role: worker, taints: ["slow=yes:NoSchedule"]}
ingress: {controller: none}
`

func TestVMARM64Worker(t *testing.T) {
	emulated(t)
	s := newSite(t, vmARM64File).up("--vm", "pi", "--arch", "arm64")
	s.step("a bundle without its programs is refused", func(s site) {
		s.contains(s.slipway(1, "apply", "--wait", "20m").String(), "linux/arm64")
		s.sh("cp1", "test ! -e /etc/kubernetes")
	})
	defer func(usual string) { bundle = usual }(bundle)
	bundle = s.tool("../..", "kit/build.sh", "arm64")
	passed := []string{"pods=passed", "pod-to-pod=passed", "service=passed", "dns=passed", "node-port=passed", "network-policy=passed"}
	s.step("it joins x86-64 hosts, and verify passes", func(s site) {
		s.contains(s.slowly("apply"), passed...)
		s.equal(s.sh("cp1", `kubectl get nodes -o jsonpath='{.items[*].status.nodeInfo.architecture}'`), "amd64 arm64 amd64")
	})
	s.step("after a power cut it is ready again with no help", func(s site) {
		s.cutPower("pi")
		s.contains(s.slowly("verify"), passed...)
	})
}

// Every node needs IPVS, so it runs here, where there is no other.
const vmControlPlaneFile = `name: e2e-vm-plane
hosts: [{name: cp1, address: 10.32.0.11, role: control-plane}]
network: {proxyMode: ipvs}
ingress: {controller: none}
`

func TestVMControlPlane(t *testing.T) {
	emulated(t)
	s := newSite(t, vmControlPlaneFile)
	s.up("--vm", "cp1", "--image", s.cloudImage("trixie", "ufw,ifupdown"))
	s.sh("cp1", "ufw allow from 10.32.0.1 to any port 22 proto tcp; ufw --force enable")
	s.step("it comes up with a long wait", func(s site) {
		// Emulated, kube-proxy takes a minute for each sync of IPVS, and up to three syncs for a new Service.
		verified := decode[checks](s, s.slipway(0, "apply", "--wait", "40m", "-o", "json").stdout)
		s.contains(verified.results(), "pods=passed", "service=passed", "dns=passed", "node-port=passed", "network-policy=passed")
		// Eight times kubeadm's 24 tries.
		s.equal(s.sh("cp1", `grep -A1 startupProbe /etc/kubernetes/manifests/kube-apiserver.yaml | tail -1`), "failureThreshold: 192")
	})
	s.sideStep("IPVS carries the API's Service", func(s site) { s.contains(s.sh("cp1", "cat /proc/net/ip_vs"), "TCP  0A600001:01BB rr") })
	s.sideStep("a scan finds only the documented ports", func(s site) { s.equal(s.scan("cp1", "10.32.0.11", "cp1"), "lan=22,6443 pod=6443,10250") })
}

func TestVMFromACloudImage(t *testing.T) {
	emulated(t)
	s := newSite(t, `name: e2e-vm-image
ssh: {user: ops}
hosts: [{name: own, address: 10.33.0.11, role: control-plane}]
`)
	s.lab("down")
	before := stateOfMachine()
	s.up("--vm", "own", "--image", s.cloudImage("trixie", "ufw,ifupdown"))

	s.step("cloud-init gives it its name, address, user and keys", func(s site) {
		s.contains(s.sh("own", "touch /kept; hostname; ip -brief address; echo user=$SUDO_USER"), "own\n", "10.33.0.11/24", "user=ops")
	})
	s.step("its cable can be pulled", func(s site) {
		s.lab("cut", "own")
		if output, err := s.try("own", "true"); err == nil || strings.Contains(output, "denied") {
			s.Fatalf("it answers with no cable: %s", output)
		}
		s.lab("mend", "own")
		s.awaitOn("own", "test -e /kept")
	})
	s.step("wipe gives it the image again", func(s site) {
		s.lab("wipe", "own")
		s.sh("own", "test ! -e /kept")
	})
	s.step("down leaves nothing", func(s site) {
		s.lab("down")
		s.equal(stateOfMachine(), before)
	})
}
