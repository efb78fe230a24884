//go:build e2e && linux

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

const adoptFile = `name: e2e-adopt
kubernetes: {version: 1.33.4}
hosts:
  - {name: cp1, address: 10.6.0.11, role: control-plane}
  - {name: w1, address: 10.6.0.21, role: worker}
`

var adoptConfig = strings.Replace(plainConfig, "networking: {podSubnet: 10.50.0.0/16}", "clusterName: e2e-adopt\nnetworking: {podSubnet: 10.244.0.0/16}", 1)

const secondWorker = "  - {name: w2, address: 10.6.0.22, role: worker}\n"

// asPackage puts the programs and the kubelet's unit where upstream's packages have them, and has dpkg own and hold them.
const asPackage = `systemctl --quiet disable --now kubelet; ` +
	`rm -rf /etc/systemd/system/kubelet.service /etc/kubernetes/kubelet.conf.d /usr/local/bin/etcdctl /usr/local/lib/slipway
mkdir -p /root/deb/{DEBIAN,usr/bin,lib/systemd/system/kubelet.service.d}; cd /root/deb; mv /usr/local/bin/kube* usr/bin; hash -r
printf 'Package: kubelet\nVersion: 1.33.4\nArchitecture: all\nMaintainer: none\nDescription: none\n' >DEBIAN/control
printf '[Service]\nExecStart=/usr/bin/kubelet\nRestart=always\nStartLimitInterval=0\nRestartSec=10\n[Install]\nWantedBy=multi-user.target\n' ` +
	`>lib/systemd/system/kubelet.service
cat >lib/systemd/system/kubelet.service.d/10-kubeadm.conf <<'END'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=
ExecStart=/usr/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf ` +
	`--config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS
END
dpkg-deb -Znone --build . ../kubelet.deb >/dev/null; dpkg --install ../kubelet.deb >/dev/null; apt-mark hold kubelet; systemctl daemon-reload; ` +
	`systemctl --quiet enable kubelet`

// running changes when any of the node's own processes restarts.
const running = "pgrep -x 'kubelet|containerd|etcd|kube-apiserver|kube-scheduler|kube-controller|kube-proxy|flanneld'"

func (s site) byHand(config string, workers ...string) {
	s.sh("cp1", tagOf+"cat >/root/config <<END\n"+
		config+"\nEND\nkubeadm init --config /root/config >/dev/null; mkdir -p /root/.kube; cp /etc/kubernetes/admin.conf /root/.kube/config")
	for _, worker := range workers {
		s.sh(worker, s.sh("cp1", "kubeadm token create --print-join-command")+" --ignore-preflight-errors=SystemVerification,ImagePull >/dev/null")
	}
}

// adopts applies the imported file, and expects that nothing restarts for it.
func (s site) adopts(file string, hosts ...string) {
	processes := func() (all string) {
		for _, host := range hosts {
			all += s.sh(host, running) + "\n"
		}
		return all
	}
	s.awaitOn("cp1", "kubectl wait --for=condition=Ready pods --all --all-namespaces --timeout=10s; kubectl wait --for=condition=Ready nodes --all")
	before := processes()
	s.write("cluster.yaml", file)
	planned := s.slipway(4, "plan", "--exit-code").stdout
	s.contains(planned, "cp1: Adopt", "a pod network that Slipway did not install, which stays yours")
	if disturbing := regexp.MustCompile(`(?i)restart |Update the|kubeadm (init|join|upgrade)|Drain`).FindString(planned); disturbing != "" {
		s.Fatalf("the plan has %q:\n%s", disturbing, planned)
	}
	s.contains(s.slipway(0, "apply").stdout, "passed   dns")
	s.equal(processes(), before)
	s.slipway(0, "plan", "--exit-code")
}

// TestAdoption takes over a cluster that plain kubeadm made from packages.
func TestAdoption(t *testing.T) {
	long(t)
	s := newSite(t, adoptFile+secondWorker).up()
	s.step("plain kubeadm makes a cluster", func(s site) {
		s.edit("cluster.yaml", secondWorker, "")
		s.slipway(0, "apply")
		for _, host := range []string{"w1", "cp1"} {
			s.sh(host, forget+"\n"+asPackage)
		}
		s.byHand(adoptConfig, "w1")
		s.sh("cp1", s.flannelByHand())
		s.refused("leftover-cluster", "apply")
	})
	imported := func(s site) string { return s.slipway(0, "import", "cluster", "cp1").stdout }
	s.step("it is imported, and nothing restarts", func(s site) {
		file := imported(s)
		s.contains(file, "adopt: true", "version: 1.33.4", "{name: w1, address: 10.6.0.21, role: worker}", "cni: flannel", "podCIDR: 10.244.0.0/16")
		s.adopts(file, "cp1", "w1")
	})
	s.step("a worker is added", func(s site) {
		s.write("cluster.yaml", strings.Replace(imported(s), "controlPlane:", secondWorker+"controlPlane:", 1))
		before := s.sh("cp1", running)
		// The pod network is the user's, and the lab has no registry for its images.
		got := s.applyUntil("w2: Load images done", func(*os.Process) {
			s.sh("w1", "ctr -n k8s.io images export /images.tar $(ctr -n k8s.io images list -q | grep /flannel)")
			s.expect(0, s.onLAN("sh", "-c", "ssh w1 cat /images.tar | ssh w2 sudo -i ctr -n k8s.io images import -"), nil)
		})
		s.contains(s.expect(0, got, nil).stdout, "w2: Join the cluster done", "passed   pod-to-pod")
		s.equal(s.sh("cp1", running), before)
	})
	s.step("an upgrade leaves no package to shadow its programs", func(s site) {
		s.write("cluster.yaml", strings.Replace(imported(s), "version: 1.33.4", "version: 1.34.3", 1)+"claim: [cni]\n")
		s.contains(s.slipway(0, "apply").stdout, "the packages kubelet", "Start flannel", "passed   pod-to-pod")
		s.equal(s.sh("cp1", `type -ap kubeadm kubelet; kubectl get nodes -o jsonpath='{.items[*].status.nodeInfo.kubeletVersion}'`),
			"/usr/local/bin/kubeadm\n/usr/local/bin/kubelet\nv1.34.3 v1.34.3 v1.34.3")
		s.slipway(0, "plan", "--exit-code")
	})
}
