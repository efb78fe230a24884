package rules

import (
	"net/netip"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func TestWindowsHosts(t *testing.T) {
	blank := func(n *model.Node) {
		n.Blank, n.Joined, n.Facts.Windows.Services, n.Facts.Windows.Networks = true, false, nil, []facts.HNSNetwork{{Name: "nat"}}
	}
	for want, plant := range map[string]func(*model.Node){
		"":                                       func(*model.Node) {},
		"error windows-unsupported: build 17763": func(n *model.Node) { n.Facts.Windows.Build = 17763 },
		"error windows-unsupported: build 26100": func(n *model.Node) { n.Facts.Windows.Build, n.Facts.Windows.Server = 26100, false },
		"error windows-unsupported: drive D:":    func(n *model.Node) { n.Facts.Windows.Drive = "D:" },
		"info windows-feature-missing: feature Containers": func(n *model.Node) { blank(n); n.Facts.Windows.Features = []string{"Microsoft-Hyper-V"} },
		"info windows-feature-missing: Reboot it":          func(n *model.Node) { blank(n); n.Facts.Windows.RebootPending = true },
		"warning windows-feature-missing: slipway reboot":  func(n *model.Node) { n.Facts.Windows.RebootPending = true },
		"error windows-networking-missing: virtual switch": func(n *model.Node) { n.Facts.Windows.Networks = nil },
		"error leftover-cluster: sc.exe delete containerd": func(n *model.Node) {
			blank(n)
			n.Facts.Windows.Services = []facts.WindowsService{{Name: "containerd", Command: "containerd.exe --run-service"}}
		},
	} {
		s := healthySite(t)
		n := &s.Cluster.Nodes[3]
		n.OS, n.Facts = spec.Windows, facts.PlainWindows(n.Name, netip.PrefixFrom(n.Address, 24))
		n.Facts.Windows.Networks = []facts.HNSNetwork{{Name: "Calico"}}
		for _, name := range []string{"kubelet", "kube-proxy"} {
			n.Facts.Windows.Services = append(n.Facts.Windows.Services,
				facts.WindowsService{Name: name, Command: `"C:\k\slipway-service.exe" ` + name, Running: true})
		}
		plant(n)
		expectAtMost(t, OnSite(s).Findings, want)
	}
}

func TestWindowsHostsWithCalicoOverBGP(t *testing.T) {
	for want, plant := range map[string]func(*facts.Windows){
		"": func(*facts.Windows) {},
		"windows-feature-missing: Install-WindowsFeature -Name Routing": func(w *facts.Windows) { w.Roles = w.Roles[:2] },
		"windows-networking-missing: RemoteAccess does not run":         func(w *facts.Windows) { w.RoutingRuns = false },
		"windows-networking-missing: kube-proxy does not run":           func(w *facts.Windows) { w.Services[1].Running = false },
	} {
		s := healthySite(t)
		s.Cluster.Network.CNI, s.Cluster.Network.Calico.Encapsulation = spec.CNICalico, spec.CalicoNone
		n := &s.Cluster.Nodes[3]
		n.OS, n.Facts = spec.Windows, facts.PlainWindows(n.Name, netip.PrefixFrom(n.Address, 24))
		own := &n.Facts.Windows
		own.Networks, own.Roles, own.RoutingRuns = []facts.HNSNetwork{{Name: "Calico"}}, own.MissingRoles(s.Cluster.Network), true
		for _, name := range []string{"kubelet", facts.CalicoProxyService} {
			own.Services = append(own.Services, facts.WindowsService{Name: name, Command: `"C:\k\slipway-service.exe" ` + name, Running: true})
		}
		if plant(own); want != "" {
			want = "error " + want
		}
		expectAtMost(t, OnSite(s).Findings, want)
	}
}

func expectAtMost(t *testing.T, findings Findings, want string) {
	t.Helper()
	if want != "" || len(findings) > 0 {
		expectOnly(t, findings, want)
	}
}

func TestWindowsNodes(t *testing.T) {
	daemon := func(name string, selector map[string]string) *appsv1.DaemonSet {
		pod := corev1.PodSpec{NodeSelector: selector, Containers: []corev1.Container{{}}}
		return &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "team0", Name: name},
			Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{Spec: pod}}}
	}
	onWindows := func(s *Site) *corev1.Pod {
		pod := lastPod(s)
		pod.Namespace, pod.Spec.NodeName, pod.Spec.Containers[0].EnvFrom = "team0", "n3", nil
		return pod
	}
	for want, plant := range map[string]func(s *Site, node *corev1.Node, affinity *unstructured.Unstructured){
		"": func(s *Site, _ *corev1.Node, _ *unstructured.Unstructured) { onWindows(s).Status.PodIP = "10.0.3.4" },
		"error windows-calico-affinity: addresses of n3": func(_ *Site, _ *corev1.Node, affinity *unstructured.Unstructured) {
			delete(affinity.Object, "spec")
		},
		"error windows-networking-missing: Calico has": func(_ *Site, node *corev1.Node, _ *unstructured.Unstructured) { node.Annotations = nil },
		"error windows-pod-range: has 172.20.0.4": func(s *Site, _ *corev1.Node, _ *unstructured.Unstructured) {
			onWindows(s).Status.PodIP = "172.20.0.4"
		},
		"error windows-vxlan: VNI 4096 and UDP port 8472": func(s *Site, _ *corev1.Node, _ *unstructured.Unstructured) {
			s.Live.Ranges = []facts.NetworkRange{{Prefix: s.Live.PodCIDR, VNI: 4096, Port: 8472}}
		},
		"warning daemonset-without-os: team0/agent": func(s *Site, _ *corev1.Node, _ *unstructured.Unstructured) {
			onWindows(s).OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: "agent", Controller: new(true)}}
		},
	} {
		s := liveSite(4, 2)
		node, affinity := s.Live.Nodes()[3], &unstructured.Unstructured{}
		node.Labels, node.Annotations = map[string]string{corev1.LabelOSStable: "windows"}, map[string]string{"projectcalico.org/IPv4Address": "172.16.0.4/16"}
		if err := affinity.UnmarshalJSON([]byte(`{"kind": "IPAMConfig", "metadata": {"name": "default"}, "spec": {"strictAffinity": true}}`)); err != nil {
			t.Fatal(err)
		}
		s.Live.Objects = append(s.Live.Objects, manifest.Object{Unstructured: affinity})
		s.put("DaemonSet", daemon("calico-node", map[string]string{corev1.LabelOSStable: "linux"}))
		s.put("DaemonSet", daemon("agent", nil))
		plant(&s, node, affinity)
		expectAtMost(t, OnSite(s).Findings, want)
	}
}
