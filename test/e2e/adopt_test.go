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

// TestAdoption takes over a cluster that plain kubeadm made from packages, and then one laid out as Kubespray's are.
func TestAdoption(t *testing.T) {
	long(t)
	s := newSite(t, adoptFile+secondWorker).up()
	config := strings.Replace(plainConfig, "networking: {podSubnet: 10.50.0.0/16}", "clusterName: e2e-adopt\nnetworking: {podSubnet: 10.244.0.0/16}", 1)
	s.step("plain kubeadm makes a cluster", func(s site) {
		s.edit("cluster.yaml", secondWorker, "")
		s.slipway(0, "apply")
		for _, host := range []string{"w1", "cp1"} {
			s.sh(host, forget+"\n"+asPackage)
		}
		s.byHand(config, "w1")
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
	s.step("Kubespray's layout is adopted from its inventory", func(s site) { adoptsKubespray(s, config) })
}

// kubesprayEtcd has etcd under systemd with keys of its own, and kubeadm's keys in /etc/kubernetes/ssl.
const kubesprayEtcd = `kubeadm init phase certs etcd-ca --cert-dir /root/keys >/dev/null 2>&1; ` +
	`kubeadm init phase certs etcd-server --cert-dir /root/keys >/dev/null 2>&1
mkdir -p /etc/ssl/etcd /etc/kubernetes/ssl; mv /root/keys/etcd /etc/ssl/etcd/ssl; rm -rf /etc/kubernetes/pki; ln -s /etc/kubernetes/ssl /etc/kubernetes/pki
cat >/etc/etcd.env <<END
ETCD_DATA_DIR=/var/lib/etcd
ETCD_LISTEN_CLIENT_URLS=https://10.6.0.11:2379
ETCD_ADVERTISE_CLIENT_URLS=https://10.6.0.11:2379
ETCD_CLIENT_CERT_AUTH=true
ETCD_TRUSTED_CA_FILE=/etc/ssl/etcd/ssl/ca.crt
ETCD_CERT_FILE=/etc/ssl/etcd/ssl/server.crt
ETCD_KEY_FILE=/etc/ssl/etcd/ssl/server.key
END
printf '[Service]\nType=notify\nEnvironmentFile=/etc/etcd.env\nExecStart=/usr/local/bin/etcd\n' >/etc/systemd/system/etcd.service; ` +
	`systemctl daemon-reload; systemctl start etcd`

const inventory = `[kube_control_plane]
cp1 ansible_host=10.6.0.11
[etcd:children]
kube_control_plane
[kube_node]
w2 ansible_host=10.6.0.22
[all:vars]
kube_network_plugin=flannel
kube_proxy_mode=iptables
kube_pods_subnet=10.244.0.0/16
kube_service_addresses=10.96.0.0/12
`

func adoptsKubespray(s site, config string) {
	s.lab("stop", "w1")
	s.sh("w2", forget)
	s.sh("cp1", "cp /proc/$(pgrep -x etcd)/exe /usr/local/bin/etcd; "+forget+"; rm -rf /usr/local/lib/slipway\n"+kubesprayEtcd)
	for _, host := range []string{"cp1", "w2"} {
		s.sh(host, "mkdir -p /etc/kubernetes/kubelet.conf.d")
	}
	s.byHand(strings.Replace(config, `etcd: {local: {imageTag: "$(tag etcd)"}}`, "certificatesDir: /etc/kubernetes/ssl\ncontrolPlaneEndpoint: 10.6.0.11:6443\n"+
		"etcd: {external: {endpoints: ['https://10.6.0.11:2379'], "+
		"caFile: /etc/ssl/etcd/ssl/ca.crt, certFile: /etc/ssl/etcd/ssl/server.crt, keyFile: /etc/ssl/etcd/ssl/server.key}}", 1))
	s.sh("w2", "mkdir -p /etc/kubernetes/pki; ln -s pki /etc/kubernetes/ssl")
	s.sh("w2", s.sh("cp1", "kubeadm token create --print-join-command")+" --ignore-preflight-errors=SystemVerification,ImagePull >/dev/null")
	s.sh("cp1", s.flannelByHand())
	s.write("e2e-adopt/inventory.ini", inventory)
	s.adopts(s.slipway(0, "import", "kubespray", "e2e-adopt").stdout, "cp1", "w2")
	s.slipway(0, "doctor")
	if saved := s.slipway(0, "backup", "adopted.backup").stdout; strings.Contains(saved, "no quorum") {
		s.Fatal(saved)
	}
	s.sh("cp1", "systemctl is-active etcd; test ! -e /etc/kubernetes/manifests/etcd.yaml")
}
