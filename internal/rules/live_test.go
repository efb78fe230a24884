package rules

import (
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func (s *Site) put(kind string, object metav1.Object) {
	s.Live.Objects = append(s.Live.Objects, manifest.Live(schema.GroupVersionKind{Version: "v1", Kind: kind}, object))
	s.Objects = s.Live.Objects
}

// liveSite is healthy. Each node comes with 6 apps of 5 pods, a Service, a Secret and an Ingress; the first three run the control plane.
func liveSite(nodes, namespaces int) Site {
	s := Site{Input: Input{File: new(spec.File), Now: today, Live: &facts.Cluster{
		Version: spec.Version{Major: 1, Minor: 37}, Endpoint: spec.Endpoint{Host: "172.16.255.1", Port: 6443}, NodeBits: 24,
		PodCIDR: netip.MustParsePrefix("10.0.0.0/8"), ServiceCIDR: netip.MustParsePrefix("192.168.0.0/16"), Unread: map[string]string{},
	}}}
	ready := corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	ready.ContainerStatuses = []corev1.ContainerStatus{{Ready: true, State: corev1.ContainerState{Running: new(corev1.ContainerStateRunning)}}}
	file, found := &spec.Cluster{Network: spec.Network{PodCIDR: s.Live.PodCIDR, ServiceCIDR: s.Live.ServiceCIDR}}, []facts.Host(nil)
	for i := range nodes {
		name, address := fmt.Sprint("n", i), spec.AddressOf(172<<24|16<<16+uint32(i)+1)
		file.Hosts, found = append(file.Hosts, spec.Host{Name: name, Address: address}), append(found, facts.Plain(name, netip.PrefixFrom(address, 16)))
		s.put("Node", &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{PodCIDR: fmt.Sprintf("10.%d.%d.0/24", i/256, i%256)},
			Status: corev1.NodeStatus{
				Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.String()}},
				Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			}})
		for _, component := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
			if i < 3 {
				s.put("Pod", &corev1.Pod{
					ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: component + "-" + name, Labels: map[string]string{"component": component},
						Annotations: map[string]string{corev1.MirrorPodAnnotationKey: "1"}},
					Spec: corev1.PodSpec{NodeName: name, Containers: []corev1.Container{{Command: []string{"--advertise-address=" + address.String(),
						"--listen-peer-urls=https://" + address.String() + ":2380"}}}}, Status: ready,
				})
			}
		}
	}
	s.put("IngressClass", &networkingv1.IngressClass{ObjectMeta: metav1.ObjectMeta{Name: "web"}})
	for app := range 6 * nodes {
		meta := metav1.ObjectMeta{Namespace: fmt.Sprint("team", app%namespaces), Name: fmt.Sprintf("app-%d-x", app)}
		template := func() corev1.PodTemplateSpec {
			return corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Namespace: meta.Namespace,
					Labels: map[string]string{"app": meta.Name, "tier": "front", "pod-template-hash": "abc"}},
				Spec: corev1.PodSpec{Containers: []corev1.Container{{
					Name: "main", Image: "app:1", Ports: []corev1.ContainerPort{{Name: "http"}}, Env: make([]corev1.EnvVar, 10),
					EnvFrom: []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: meta.Name}}}},
				}}},
			}
		}
		s.put("Secret", &metav1.PartialObjectMetadata{ObjectMeta: meta})
		s.put("Deployment", &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Template: template()}})
		s.put("Service", &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Selector: map[string]string{"app": meta.Name, "tier": "front"},
			Ports: []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromString("http")}}}})
		s.put("Ingress", &networkingv1.Ingress{ObjectMeta: meta,
			Spec: networkingv1.IngressSpec{IngressClassName: new("web"), DefaultBackend: &networkingv1.IngressBackend{
				Service: &networkingv1.IngressServiceBackend{Name: meta.Name, Port: networkingv1.ServiceBackendPort{Number: 80}},
			}}})
		for replica := range 5 {
			pod := &corev1.Pod{ObjectMeta: template().ObjectMeta, Spec: template().Spec, Status: *ready.DeepCopy()}
			pod.Name, pod.Spec.NodeName = fmt.Sprint(meta.Name, "-abc-", replica), fmt.Sprint("n", (app+replica)%nodes)
			pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: meta.Name + "-abc", Controller: new(true)}}
			s.put("Pod", pod)
		}
	}
	s.Cluster = model.New(file, s.Live.Version, found)
	return s
}

func lastPod(s *Site) *corev1.Pod { return s.Live.Pods()[len(s.Live.Pods())-1] }

func TestLiveRules(t *testing.T) {
	if report := OnSite(liveSite(4, 2)); len(report.Findings)+len(report.Skipped) > 0 {
		t.Fatalf("a healthy cluster gives %+v", report)
	}
	says := func(text string) func(*Site) {
		return func(s *Site) {
			pod := lastPod(s)
			pod.Status.Conditions, s.Live.Evidence = nil, []facts.Evidence{{Node: pod.Spec.NodeName, Pod: pod, Text: text}}
		}
	}
	noCNI := func(s *Site) {
		for _, node := range s.Live.Nodes() {
			node.Status.Conditions[0].Status, s.Live.Evidence = corev1.ConditionFalse,
				append(s.Live.Evidence, facts.Evidence{Node: node.Name, Text: "cni plugin not initialized"})
		}
		for _, pod := range s.Live.Pods()[12:] {
			pod.Spec.NodeName, pod.Status = "", corev1.PodStatus{Phase: corev1.PodPending}
		}
	}
	for want, plant := range map[string]func(*Site){
		"error cni-missing: 120 unready pods": noCNI,
		"error cni-range-mismatch: cni-missing: On n0": func(s *Site) {
			noCNI(s)
			s.Live.Ranges = []facts.NetworkRange{{Prefix: netip.MustParsePrefix("10.244.0.0/16")}}
		},
		"error cni-missing: the CNI program portmap": says(`plugin type="portmap" failed (add): failed to find plugin "portmap" in path [/opt/cni/bin]`),
		"error kernel-feature-missing: br_netfilter": says("Failed to check br_netfilter: stat /proc/sys/net/bridge/bridge-nf-call-iptables"),
		"error runtime-misconfigured: 1 unready pod": says(`expected cgroupsPath to be of format "slice:prefix:name"`),
		"warning workload-not-ready: app-23-x":       says("the app's own trouble"),
		"error resources-low: disk": func(s *Site) {
			status := &s.Live.Nodes()[3].Status
			status.Conditions = append(status.Conditions, corev1.NodeCondition{Type: corev1.NodeDiskPressure, Status: corev1.ConditionTrue})
		},
		"error two-load-balancers: ServiceLB also serves kube-system/traefik": func(s *Site) {
			labels := map[string]string{"svccontroller.k3s.cattle.io/svcname": "traefik", "svccontroller.k3s.cattle.io/svcnamespace": "kube-system"}
			s.put("DaemonSet", &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "svclb", Labels: labels},
				Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{}}}}}})
			for _, kind := range []string{"IPAddressPool", "L2Advertisement"} {
				object := &unstructured.Unstructured{}
				object.SetName("lan")
				object.SetGroupVersionKind(schema.GroupVersionKind{Group: "metallb.io", Version: "v1beta1", Kind: kind})
				s.Objects = append(s.Objects, manifest.Object{Unstructured: object})
			}
		},
		"error clock-skew: n3 is 2m0s ahead":         func(s *Site) { s.Live.Clocks = map[string]time.Duration{"n0": 0, "n3": 2 * time.Minute} },
		"error endpoint-required: own address of n0": func(s *Site) { s.Live.Endpoint.Host = "172.16.0.1" },
		"error cidr-overlap: 172.16.0.1 (host n0)":   func(s *Site) { s.Live.ServiceCIDR = netip.MustParsePrefix("172.16.0.0/24") },
		"error pod-cidr-too-small: room for 2":       func(s *Site) { s.Live.PodCIDR = netip.MustParsePrefix("10.0.0.0/23") },
		"warning version-unsupported: 1.29":          func(s *Site) { s.Live.Version.Minor = 29 },
		"warning even-control-plane: With 2":         func(s *Site) { s.Live.Etcd = []facts.EtcdMember{{Healthy: true}, {Healthy: true}} },
		"error etcd-member-dead: Its ID is ff": func(s *Site) {
			s.Live.Etcd = []facts.EtcdMember{{Healthy: true}, {Healthy: true}, {ID: 255, Name: "gone"}}
		},
		"error node-address-is-vip: --node-ip=172.16": func(s *Site) { s.Live.Nodes()[1].Status.Addresses[0].Address = "172.16.255.1" },
		"error cert-missing-name: 172.16.255.1": func(s *Site) {
			s.Live.Served = facts.Certificate{NotAfter: today.AddDate(1, 0, 0), Names: []string{"kubernetes"}}
		},
		"warning proxy-exceptions: no exception for .svc, .cluster.local, 192.168.0.0/16": func(s *Site) {
			s.Live.Component("kube-apiserver")[0].Spec.Containers[0].Env = []corev1.EnvVar{
				{Name: "https_proxy", Value: "http://proxy"}, {Name: "NO_PROXY", Value: "10.0.0.0/8, 172.16.0.0/12"},
			}
		},
		`error selector-matches-nothing: {"app":"app-0-x","tier":"front"}`: func(s *Site) {
			facts.Typed[*corev1.Service](s.Objects)[0].Spec.Selector["tier"] = "frnot"
		},
	} {
		s := liveSite(4, 2)
		plant(&s)
		expectOnly(t, OnSite(s).Findings, want)
	}
}

func TestWhatCannotBeReadIsSkippedAndNotMissing(t *testing.T) {
	s := liveSite(4, 2)
	s.Objects = slices.DeleteFunc(slices.Clone(s.Objects), func(o manifest.Object) bool { return o.GetKind() == "Secret" })
	if findings := OnSite(s).Findings; len(findings) != 24 {
		t.Errorf("24 missing Secrets give %d findings", len(findings))
	}
	s.Live.Unread["Secret"] = "no right"
	const skipped = "[{[ingress-cert-expiring reference-missing] no Secret could be read: no right}]"
	if report := OnSite(s); len(report.Findings) > 0 || fmt.Sprint(report.Skipped) != skipped {
		t.Errorf("got %+v", report)
	}
}

// BenchmarkDoctor has a fault on one node and in one Service of every hundred. Each namespace has 50 apps.
func BenchmarkDoctor(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		b.Run(fmt.Sprintf("nodes=%d/pods=%d/services=%d", nodes, 30*nodes, 6*nodes), func(b *testing.B) {
			s := liveSite(nodes, 6*nodes/50)
			for i, node := range s.Live.Nodes() {
				if i%100 == 99 {
					node.Status.Conditions[0].Status = corev1.ConditionFalse
				}
			}
			for i, service := range facts.Typed[*corev1.Service](s.Objects) {
				if i%100 == 99 {
					service.Spec.Selector["tier"] = "frnot"
				}
			}
			for b.Loop() {
				if found := len(OnSite(s).Findings); found != 7*nodes/100 {
					b.Fatalf("%d findings", found)
				}
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys>>20), "MiB-from-OS")
		})
	}
}

func TestAProxyOnEachNodeNeedsNoEndpoint(t *testing.T) {
	s := liveSite(4, 2)
	s.Live.Endpoint.Host, s.Live.LocalProxy = "172.16.0.1", true
	if findings := OnSite(s).Findings; len(findings) > 0 {
		t.Errorf("a cluster that Kubespray made has %v", findings)
	}
}
