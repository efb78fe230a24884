package k3s

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/spec"
)

func TestPatchesAreChecked(t *testing.T) {
	for _, c := range []struct {
		patch, says string
		cni         spec.CNI
	}{
		{patch: "{Disable+: 'traefik, runtimes', selinux: 'true', v: 2, etcd-s3-timeout: 1m, kubelet-arg: [max-pods=77], cluster-dns: 10.43.0.53}"},
		{patch: "kube-proxy-arg: [proxy-mode=iptables, metrics-bind-address=0.0.0.0]"},
		{patch: "{disable: coredns, cluster-dns: 169.254.20.10}"},
		{patch: "kube-apiserver-args: [a=b]", says: `kubernetes.patches.k3s.kube-apiserver-args k3s has no setting "kube-apiserver-args"`},
		{patch: "d: /srv", says: "has no setting"},
		{patch: "token: a", says: "Slipway sets token"},
		{patch: "{disable: traefik, disable+: runtimes}", says: "twice"},
		{patch: "selinux: maybe", says: "true or false"},
		{patch: "etcd-snapshot-retention: lots", says: "a whole number"},
		{patch: "etcd-s3-timeout: 30", says: "a duration"},
		{patch: "kubelet-arg: {max-pods: 77}", says: "a list of values"},
		{patch: "kubelet-arg: [max-pods: 77]", says: "a list of values"},
		{patch: "snapshotter: [a, b]", says: "one value"},
		{patch: "snapshotter:", says: "one value"},
		{patch: "disable: [trafik]", says: `no "trafik"`},
		{patch: "kube-proxy-arg: [--proxy-mode=ipvs]", says: "network.proxyMode is iptables"},
		{patch: "kube-controller-manager-arg: cluster-cidr=10.0.0.0/8", says: "network.podCIDR is 10.42.0.0/16"},
		{patch: "etcd-arg: [data-dir=/srv/etcd]", says: "own value for data-dir"},
		{patch: "cluster-dns: 10.96.0.10", says: "not in the service range"},
		{patch: "advertise-address: 10.0.0.11", says: "one address"},
		{patch: "flannel-conf: /etc/mine.json", says: "network.flannel"},
		{patch: "flannel-iface: eth1", cni: spec.CNICalico, says: "runs no flannel"},
		{patch: "disable-network-policy: false", cni: spec.CNICalico, says: "must stay off"},
	} {
		file := &spec.Cluster{Hosts: []spec.Host{{Role: spec.RoleControlPlane}, {Role: spec.RoleControlPlane}}, Network: spec.Network{
			CNI: spec.CNIFlannel, ProxyMode: spec.ProxyIPTables,
			PodCIDR: netip.MustParsePrefix("10.42.0.0/16"), ServiceCIDR: netip.MustParsePrefix("10.43.0.0/16"),
			Flannel: spec.Flannel{Backend: spec.FlannelVXLAN, VNI: 7, Port: 8472},
		}}
		if file.Kubernetes.Patches.K3s = spec.Patch(c.patch); c.cni != "" {
			file.Network.CNI = c.cni
		}
		if got := (Distribution{}).Refuses(file); (len(got) > 0) != (c.says != "") || !strings.Contains(fmt.Sprint(got), c.says) {
			t.Errorf("%s gave %v", c.patch, got)
		}
	}
}
