package rules

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func (s Site) windowsNodes() []*corev1.Node {
	return slices.DeleteFunc(s.Live.Nodes(), func(node *corev1.Node) bool { return !kube.IsWindows(node) })
}

// windowsPods are those on Windows nodes that have not ended, by node.
func (s Site) windowsPods() *grouping[string, *corev1.Pod] {
	pods := new(grouping[string, *corev1.Pod])
	nodes := map[string]bool{}
	for _, node := range s.windowsNodes() {
		nodes[node.Name] = true
	}
	for _, pod := range s.Live.Pods() {
		if nodes[pod.Spec.NodeName] && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			pods.add(pod.Spec.NodeName, pod)
		}
	}
	return pods
}

func liveWindowsVXLAN(s Site) (findings Findings) {
	var hosts []string
	for _, node := range s.windowsNodes() {
		hosts = append(hosts, node.Name)
	}
	for _, given := range s.Live.Ranges {
		if len(hosts) > 0 && given.VNI != 0 && (given.VNI < spec.WindowsMinVNI || given.Port != spec.WindowsVXLANPort) {
			findings = append(findings, place{subject: "ConfigMap " + given.Namespace + "/" + given.ConfigMap}.finding(Error, "windows-vxlan",
				fmt.Sprintf("flannel has VNI %d and UDP port %d. Windows, which %s runs, needs a VNI of %d or more and port %d.",
					given.VNI, given.Port, some(hosts, 3), spec.WindowsMinVNI, spec.WindowsVXLANPort),
				"Set both in the Backend of net-conf.json, restart flannel's pods, and delete the old flannel.* device on each Linux node. "+
					"With the host in its file, apply does that.").On(hosts...))
		}
	}
	return findings
}

// nodeMarks are the annotations that a pod network puts on each node on which it runs, by the start of its DaemonSet's name.
var nodeMarks = []struct{ daemon, name, annotation string }{
	{"kube-flannel", "flannel", "flannel.alpha.coreos.com/backend-type"},
	{"calico-node", "Calico", "projectcalico.org/IPv4Address"},
}

func (s Site) hasDaemon(start string) bool {
	return slices.ContainsFunc(facts.Typed[*appsv1.DaemonSet](s.Live.Objects), func(set *appsv1.DaemonSet) bool { return strings.HasPrefix(set.Name, start) })
}

// windowsNetworkingMissing speaks of kube-proxy only beside a missing pod network, as the API does not see one that is a service.
func windowsNetworkingMissing(s Site) (findings Findings) {
	proxied := map[string]bool{}
	for node, pods := range s.windowsPods().all {
		proxied[node] = slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return strings.HasPrefix(pod.Name, "kube-proxy") && kube.PodReady(pod) })
	}
	var lacking grouping[string, string]
	for _, node := range s.windowsNodes() {
		for _, mark := range nodeMarks {
			seen := slices.ContainsFunc(s.Cluster.Nodes, func(n model.Node) bool { return n.Name == node.Name && n.Facts.Windows.Service("kubelet").IsOwn() })
			if seen || node.Annotations[mark.annotation] != "" || !s.hasDaemon(mark.daemon) {
				continue
			}
			if proxied[node.Name] {
				lacking.add(mark.name+" has never run", node.Name)
			} else {
				lacking.add(mark.name+" has never run and no pod runs kube-proxy", node.Name)
			}
		}
	}
	for says, hosts := range lacking.all {
		findings = append(findings, s.onHost(hosts, Error, "windows-networking-missing",
			fmt.Sprintf("On %s, %s, as the usual DaemonSets are for Linux only.", some(hosts, 6), says),
			"Install both for Windows. On a host that has 'os: windows' in its file, apply does that."))
	}
	return findings
}

// windowsTokenRevoked is for the services that Slipway runs, which go on in vain once their token's Secret is deleted.
func windowsTokenRevoked(s Site) (findings Findings) {
	for _, n := range s.Cluster.Nodes {
		for _, twin := range [][2]string{{"flanneld", "flannel"}, {"kube-proxy", "kube-proxy"}} {
			token := kube.NodeToken{Account: twin[1], Node: n.Name}
			if n.Facts.Windows.Service(twin[0]).IsOwn() &&
				!slices.ContainsFunc(s.Live.Objects, func(o manifest.Object) bool { return o.GetKind() == "Secret" && token.Is(o.GetName()) }) {
				findings = append(findings, s.onHost([]string{n.Name}, Error, "windows-networking-missing",
					fmt.Sprintf("On %s, %s has no token, as its Secret is gone.", n.Name, twin[0]), "Run apply."))
			}
		}
	}
	return findings
}

func windowsPodRange(s Site) (findings Findings) {
	for node, pods := range s.windowsPods().all {
		var strays []string
		for _, pod := range pods {
			if address, err := netip.ParseAddr(pod.Status.PodIP); err == nil && address.Is4() && !pod.Spec.HostNetwork && s.Live.PodCIDR.IsValid() &&
				!s.Live.PodCIDR.Contains(address) {
				strays = append(strays, fmt.Sprintf("%s/%s has %s", pod.Namespace, pod.Name, address))
			}
		}
		if len(strays) > 0 {
			findings = append(findings, s.onHost([]string{node}, Error, "windows-pod-range",
				fmt.Sprintf("On %s, pods have addresses outside the pod range %s, as Windows' default NAT network gives them: %s.",
					node, s.Live.PodCIDR, some(strays, 3)),
				"Delete the nat network's file, such as 0-containerd-nat.conf, from containerd's CNI folder there, install the pod network, "+
					"then delete those pods."))
		}
	}
	return findings
}

func windowsCalicoAffinity(s Site) Findings {
	isStrict := func(object manifest.Object) bool {
		if object.GetKind() != "IPAMConfig" || object.GetName() != "default" {
			return false
		}
		strict, _, _ := unstructured.NestedBool(object.Object, "spec", "strictAffinity") // the API has checked its type
		return strict
	}
	nodes := s.windowsNodes()
	if len(nodes) == 0 || !s.hasDaemon("calico-node") || slices.ContainsFunc(s.Live.Objects, isStrict) {
		return nil
	}
	return Findings{place{subject: "IPAMConfig default"}.finding(Error, "windows-calico-affinity",
		"Calico's strict affinity is off, so Linux nodes may borrow addresses of "+nodes[0].Name+", and Windows cannot route those.",
		"Turn it on. With the host in its file, apply does that.").run("calicoctl ipam configure --strictaffinity=true").On(nodes[0].Name)}
}

// liveDaemonSetWithoutOS is for those that have got past the taint.
func liveDaemonSetWithoutOS(s Site) (findings Findings) {
	landed := map[string]string{}
	for node, pods := range s.windowsPods().all {
		for _, pod := range pods {
			landed[facts.WorkloadOf(pod)] = node
		}
	}
	for _, set := range facts.Typed[*appsv1.DaemonSet](s.Live.Objects) {
		subject := "DaemonSet " + set.Namespace + "/" + set.Name
		if node := landed[subject]; node != "" && !selectsOS(set.Spec.Template.Spec) {
			findings = append(findings, place{subject: subject}.finding(Warning, "daemonset-without-os",
				"The DaemonSet selects no operating system, so it has a pod on the Windows node "+node+".", selectLinux))
		}
	}
	return findings
}
