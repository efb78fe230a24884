//go:build e2e && linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func (s site) fromBundle(component spec.Component, name string) string {
	source, err := artifact.OpenBundle(bundle)
	s.check(err)
	defer source.Close()
	picker := &artifact.Picker{Source: &source.Source}
	text := picker.Text(component, name)
	s.check(picker.Err())
	return string(text)
}

// forget leaves the programs and images that apply brought, and nothing of its cluster.
const forget = `kubeadm reset --force >/dev/null 2>&1; rm -rf /etc/slipway /etc/cni/net.d/* /var/lib/cni /run/flannel /root/.kube; ` +
	`ip link delete cni0 || true; ip link delete flannel.1 || true
systemctl stop 'slipway-snapshot.*'; rm -rf /etc/systemd/system/{,*/}slipway-snapshot.* /var/lib/slipway/snapshots; systemctl daemon-reload
iptables -F; iptables -t nat -F; systemctl restart containerd`

// Beyond the ranges, this has only what a kernel that is shared needs, and the names of the kit's images.
const plainConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $(kubeadm version -o short)
networking: {podSubnet: 10.50.0.0/16}
etcd: {local: {imageTag: "$(tag etcd)"}}
dns: {imageTag: "$(tag coredns)"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
nodeRegistration: {imagePullPolicy: Never, ignorePreflightErrors: [SystemVerification]}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 0}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
# The twins share this machine's disk, which may be fuller than the defaults allow.
imageGCHighThresholdPercent: 95
imageGCLowThresholdPercent: 90
evictionHard: {memory.available: 100Mi, nodefs.available: 2Gi, imagefs.available: 3Gi}`

const tagOf = `tag() { ctr -n k8s.io images ls -q | sed -n "s|.*/$1:||p"; }; `

func (s site) flannelByHand() string {
	return tagOf + `sed "s|image: .*flannel-cni-plugin.*|image: $(ctr -n k8s.io images ls -q | grep flannel-cni-plugin)|; ` +
		`s|/flannel:v.*|/flannel:$(tag flannel)|" <<'END' | kubectl apply -f -` + "\n" + s.fromBundle("flannel", "kube-flannel.yml") + "\nEND"
}

// TestForeignClusters has what apply fixes on a host, then a cluster from plain kubeadm, then one in plain systemd units.
func TestForeignClusters(t *testing.T) {
	long(t)
	s := newSite(t, `name: e2e-foreign
hosts:
  - {name: cp1, address: 10.8.0.11, role: control-plane}
  - {name: w1, address: 10.8.0.12, role: worker}
`).up()
	s.step("apply fixes what check says that it will", func(s site) {
		s.sh("w1", `ip link set eth0 mtu 1400; echo nameserver 127.0.0.1 >/etc/resolv.conf; `+
			`systemctl set-environment HTTPS_PROXY=http://10.8.0.1:3128 NO_PROXY=.example.test
			mkdir -p /etc/containerd; echo 'disabled_plugins = ["cri"]' >/etc/containerd/config.toml`)
		var fixed []string
		for _, found := range s.diagnose("check").unusual() {
			fixed = append(fixed, fmt.Sprint(found.Rule, "=", found.MendedByApply))
		}
		s.equal(strings.Join(fixed, " "), "runtime-misconfigured=true mtu-mismatch=true resolver-loop=true proxy-exceptions=true forwarding-off=true")
		s.slipway(0, "apply")
		s.equal(fmt.Sprint(s.diagnose("doctor").unusual()), "[]")
		s.contains(s.sh("cp1", "ip link show flannel.1"), "mtu 1350")
		s.slipway(0, "plan", "--exit-code")
		s.sh("w1", "ip link set eth0 mtu 1500; systemctl unset-environment HTTPS_PROXY; "+
			"rm /etc/containerd/slipway-proxy.env /etc/systemd/system/containerd.service.d/*; systemctl daemon-reload")
	})
	s.step("no CNI is one finding", func(s site) {
		s.sh("w1", forget)
		s.sh("cp1", forget)
		s.byHand(plainConfig, "w1")
		s.write("kubeconfig", s.sh("cp1",
			`kubectl create deployment many --image=busybox:1.35.0 --replicas=40 -- sleep 3600 >/dev/null; cat /etc/kubernetes/admin.conf`))
		s.firstIs(fault{rule: "cni-missing", says: "42 unready pods", settles: true}, byKubeconfig...)
		for _, args := range [][]string{byKubeconfig, {"doctor"}} {
			if found := s.diagnose(args...).unusual(); len(found) != 1 || found[0].Rule != "cni-missing" {
				s.Errorf("%q finds %+v", args, found)
			}
		}
		s.sh("cp1", "kubectl delete deployment many")
	})
	s.plantAll([]fault{
		{name: "flannel's default range", rule: "cni-range-mismatch", says: "10.244.0.0/16", plant: on("cp1", s.flannelByHand())},
		{name: "CoreDNS forwards to itself", rule: "resolver-loop", says: "CoreDNS", settles: true,
			plant: on("cp1", `kubectl -n kube-system get configmap coredns -o yaml | sed 's|forward . /etc/resolv.conf|forward . 127.0.0.1|' | `+
				`kubectl replace -f -; kubectl -n kube-system delete pods -l k8s-app=kube-dns`),
			fix: by(on("cp1", `kubectl -n kube-system get configmap coredns -o yaml | sed 's|forward . 127.0.0.1|forward . /etc/resolv.conf|' | `+
				`kubectl replace -f -; kubectl -n kube-system delete pods -l k8s-app=kube-dns`))},
	}, byKubeconfig...)
	s.step("the healthy cluster has no finding, and passes verify", func(s site) {
		s.awaitClear("doctor")
		report := decode[checks](s, s.slipway(0, "verify", "--kubeconfig", "kubeconfig", "-o", "json").stdout)
		s.equal(report.results(),
			"api=passed pods=passed pod-to-pod=passed service=passed dns=passed node-port=passed load-balancer=skipped ingress=skipped network-policy=skipped")
		s.equal(fmt.Sprint(report.Matrix), "[{cp1 w1 passed} {w1 cp1 passed}]")
	})
	s.step("with read-only rights, doctor lists what it skipped", func(s site) {
		s.write("viewer", s.sh("cp1", `kubectl create clusterrolebinding viewer --clusterrole=view --user=viewer >/dev/null; `+
			`kubectl create ingress lost --rule=lost.test/=gone:80 >/dev/null
			kubeadm kubeconfig user --client-name=viewer 2>/dev/null`))
		report := s.diagnose("doctor", "--kubeconfig", "viewer")
		s.equal(report.Findings[0].Rule, "ingress-backend-missing")
		s.contains(fmt.Sprint(report.Skipped), "no Node could be read: this kubeconfig lacks the right", "no Secret could be read",
			"lacks the right to start probe pods", "overlay-broken")
		s.contains(s.slipway(1, "verify", "--kubeconfig", "viewer").stderr, "needs the rights")
	})
	s.step("inspect reads a control plane in systemd units", inspectsHardWay)
}

// hardWay moves etcd and the control plane out of their pods, and their files out of kubeadm's folders.
const hardWay = `for name in etcd kube-apiserver kube-controller-manager kube-scheduler; do cp /proc/$(pgrep -xo ${name:0:15})/exe /usr/local/bin/$name; done
mkdir /var/lib/kubernetes; cp -r /etc/kubernetes/pki/* /etc/kubernetes/{scheduler,controller-manager}.conf /var/lib/kubernetes; ` +
	`mv /etc/kubernetes/manifests/* /root
unit() { printf '[Service]\nRestart=always\n%s\n' "$2" >/etc/systemd/system/$1.service; }
cat >/etc/etcd.env <<END
ETCD_NAME=cp1
ETCD_DATA_DIR=/var/lib/etcd
# ETCD_DATA_DIR=/old
ETCD_LISTEN_CLIENT_URLS=http://127.0.0.1:2379
ETCD_ADVERTISE_CLIENT_URLS=http://127.0.0.1:2379
ETCD_INITIAL_CLUSTER_TOKEN=` + mark + `
END
unit etcd 'EnvironmentFile=/etc/etcd.env
ExecStart=/usr/local/bin/etcd'
unit api 'ExecStart=/usr/local/bin/kube-apiserver \
  --etcd-servers=http://127.0.0.1:2379 --authorization-mode=Node,RBAC --service-cluster-ip-range=10.96.0.0/12 --allow-privileged \
  --client-ca-file=/var/lib/kubernetes/ca.crt --tls-cert-file=/var/lib/kubernetes/apiserver.crt --tls-private-key-file=/var/lib/kubernetes/apiserver.key \
  --service-account-key-file=/var/lib/kubernetes/sa.pub --service-account-signing-key-file=/var/lib/kubernetes/sa.key \
  --service-account-issuer https://kubernetes.default.svc.cluster.local $MORE'
mkdir /etc/systemd/system/api.service.d; printf '[Service]\nEnvironment="MORE=--event-ttl=3h"\n' >/etc/systemd/system/api.service.d/more.conf
printf 'apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n` +
	`clientConnection: {kubeconfig: /var/lib/kubernetes/scheduler.conf}\n' >/var/lib/kubernetes/scheduler.yaml
unit kube-scheduler 'ExecStart=/usr/local/bin/kube-scheduler --config=/var/lib/kubernetes/scheduler.yaml'
unit kube-controller-manager 'ExecStart=/usr/local/bin/kube-controller-manager --kubeconfig=/var/lib/kubernetes/controller-manager.conf
[Install]
WantedBy=multi-user.target'
systemctl daemon-reload; systemctl --quiet enable kube-controller-manager`

func inspectsHardWay(s site) {
	s.sh("cp1", hardWay)
	s.awaitOn("cp1", "! pgrep -x 'etcd|kube-apiserver|kube-scheduler|kube-controller'")
	s.sh("cp1", "systemctl start etcd api kube-scheduler")
	s.awaitOn("cp1", "kubectl get --raw /readyz")
	text := s.slipway(0, "inspect", "-o", "json").stdout
	report := decode[struct {
		Hosts []struct {
			Components []struct {
				Name, StartedAs, Program, Definition string
				Running                              bool
				Settings                             []struct{ Name, Value, Source string }
			}
			Certificates []struct {
				Path, Subject, Server string
				NotAfter              time.Time
			}
		}
	}](s, text)
	s.contains(fmt.Sprint(report.Hosts[0].Components),
		"{etcd systemd service /usr/local/bin/etcd /etc/systemd/system/etcd.service true", "{ETCD_DATA_DIR /var/lib/etcd /etc/etcd.env}",
		"{ETCD_INITIAL_CLUSTER_TOKEN [redacted] /etc/etcd.env}",
		"{kube-apiserver systemd service /usr/local/bin/kube-apiserver /etc/systemd/system/api.service true",
		"{--allow-privileged true /etc/systemd/system/api.service}",
		"{--service-account-issuer https://kubernetes.default.svc.cluster.local /etc/systemd/system/api.service}",
		"{--event-ttl 3h /etc/systemd/system/api.service.d/more.conf}",
		"{clientConnection.kubeconfig /var/lib/kubernetes/scheduler.conf /var/lib/kubernetes/scheduler.yaml}",
		"{kube-controller-manager systemd service /usr/local/bin/kube-controller-manager /etc/systemd/system/kube-controller-manager.service false "+
			"[{--kubeconfig", "{kube-proxy DaemonSet")
	s.contains(fmt.Sprint(report.Hosts[0].Certificates), "{/var/lib/kubernetes/apiserver.crt kube-apiserver ",
		"{/var/lib/kubernetes/scheduler.conf system:kube-scheduler https://10.8.0.11:6443 "+fmt.Sprint(time.Now().Year()+1))
	if slices.ContainsFunc([]string{"static pod", mark, "PRIVATE KEY"}, func(word string) bool { return strings.Contains(text, word) }) {
		s.Errorf("the report has a static pod or a secret:\n%s", text)
	}
}
