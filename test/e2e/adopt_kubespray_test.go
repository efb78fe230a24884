//go:build e2e && linux

package e2e

import (
	"strings"
	"testing"
)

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

// kubesprayConfig makes kubeadm store what Kubespray's does, the empty lists too.
var kubesprayConfig = strings.NewReplacer(`etcd: {local: {imageTag: "$(tag etcd)"}}`, `certificatesDir: /etc/kubernetes/ssl
controlPlaneEndpoint: 10.6.0.11:6443
apiServer: {certSANs: [localhost, 127.0.0.1]}
etcd: {external: {endpoints: ['https://10.6.0.11:2379'],
  caFile: /etc/ssl/etcd/ssl/ca.crt, certFile: /etc/ssl/etcd/ssl/server.crt, keyFile: /etc/ssl/etcd/ssl/server.key}}`,
	"conntrack: {maxPerCore: 0}", "conntrack: {maxPerCore: 0}\nipvs: {excludeCIDRs: []}\nnodePortAddresses: []").Replace(adoptConfig)

// localProxy does the work of Kubespray's nginx on a worker.
const localProxy = `systemd-run --quiet --unit api-proxy --socket-property ListenStream=127.0.0.1:6443 /lib/systemd/systemd-socket-proxyd 10.6.0.11:6443`

// kubesprayAddons points kube-proxy at each node's proxy, and gives DNS the name that it has where kubeadm does not run it.
const kubesprayAddons = `k() { kubectl --namespace kube-system "$@"; }
k get configmap kube-proxy -o yaml | sed 's|server: .*|server: https://127.0.0.1:6443|' | k replace -f -; k delete pods -l k8s-app=kube-proxy
dns=$(k get service kube-dns -o yaml); k delete service kube-dns; echo "$dns" | sed 's/^  name: kube-dns/  name: coredns/' | k create -f -`

const inventory = `[kube_control_plane]
cp1 ansible_host=10.6.0.11
[etcd:children]
kube_control_plane
[kube_node]
w1 ansible_host=10.6.0.21
[all:vars]
kube_version=1.33.4
kube_network_plugin=flannel
kube_proxy_mode=iptables
kube_pods_subnet=10.244.0.0/16
kube_service_addresses=10.96.0.0/12
`

// TestKubespraysLayout takes over an imitation of what Kubespray 2.30 makes.
func TestKubespraysLayout(t *testing.T) {
	long(t)
	s := newSite(t, adoptFile).up()
	const addons = `k() { kubectl --namespace kube-system "$@"; }; echo $(k get configmap kube-proxy -o yaml | grep -o 'server: .*') \
		$(k get daemonset kube-proxy -o jsonpath='{..image}') $(k get services -o name)`
	s.step("kubeadm makes such a cluster", func(s site) {
		s.slipway(0, "apply")
		s.sh("w1", forget+"; mkdir -p /etc/kubernetes/{kubelet.conf.d,pki}; ln -s pki /etc/kubernetes/ssl\n"+localProxy)
		s.sh("cp1", "cp /proc/$(pgrep -x etcd)/exe /usr/local/bin/etcd; "+forget+"; rm -rf /usr/local/lib/slipway; mkdir -p /etc/kubernetes/kubelet.conf.d\n"+
			kubesprayEtcd)
		s.byHand(kubesprayConfig, "w1")
		s.sh("cp1", s.flannelByHand())
		s.sh("cp1", kubesprayAddons)
		s.contains(s.sh("cp1", "kubectl --namespace kube-system get configmap kube-proxy -o yaml"), "excludeCIDRs: []")
	})
	s.step("it is adopted from its inventory, and etcd stays outside", func(s site) {
		s.write("e2e-adopt/inventory.ini", inventory)
		s.adopts(s.slipway(0, "import", "kubespray", "e2e-adopt").stdout, "cp1", "w1")
		s.slipway(0, "doctor")
		if saved := s.slipway(0, "backup", "adopted.backup").stdout; strings.Contains(saved, "no quorum") {
			s.Fatal(saved)
		}
		s.sh("cp1", "systemctl is-active etcd; test ! -e /etc/kubernetes/manifests/etcd.yaml")
	})
	s.step("a new setting of kube-proxy leaves it with each node's proxy", func(s site) {
		s.edit("cluster.yaml", "  version: 1.33.4\n", "  version: 1.33.4\n  patches: {kubeProxy: {iptables: {syncPeriod: 40s}}}\n")
		s.contains(s.slipway(0, "apply").stdout, "restart kube-proxy")
		s.equal(s.sh("cp1", addons), "server: https://127.0.0.1:6443 registry.k8s.io/kube-proxy:v1.33.4 service/coredns")
	})
	s.step("so does an upgrade, which leaves DNS alone", func(s site) {
		s.edit("cluster.yaml", "version: 1.33.4", "version: 1.34.3")
		s.contains(s.slipway(0, "apply").stdout, "passed   service", "passed   dns")
		s.equal(s.sh("cp1", addons), "server: https://127.0.0.1:6443 registry.k8s.io/kube-proxy:v1.34.3 service/coredns")
		s.slipway(0, "plan", "--exit-code")
	})
}
