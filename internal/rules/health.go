package rules

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// These rules find, by reading alone, a cluster that cannot start a pod on some node or lacks what its file asks for.

const runApply = "Run 'slipway apply'"

// Gap is what the cluster lacks of one part of the file.
type Gap struct {
	// Part is for people, such as "the chart shop". Subject is a Finding's.
	Part, Subject string
	Objects       []string
	// NoPodNetwork is true when the pod network's own workloads are among the objects.
	NoPodNetwork bool
	// NeedsBundle is true when the bundle that made the cluster lacks them too.
	NeedsBundle bool
}

// OnHealth is the errors of OnSite that mean that the cluster does not work now. Each is a root cause.
func OnHealth(s Site) Findings {
	findings := slices.Concat(s.Found, etcdAlarms(s))
	if s.Live != nil {
		cniMissing := slicesx.Filter(judges[linuxScope], func(j judge) bool { return j.names[0] == "cni-missing" })
		findings = append(findings, s.judgeHosts(cniMissing, false)...)
		for _, rule := range []func(Site) Findings{
			nodesMissing, objectsMissing, proxyMissing, podRangeStale, controllersDown, leftCordoned, nodeConditions, dnsServersDown,
		} {
			findings = append(findings, rule(s)...)
		}
		findings = append(findings, s.signs(findings)...)
	}
	return slices.DeleteFunc(fold(s.excuse(findings).Waive(s.Waive).ByCause(), nil, nil), func(f Finding) bool { return f.Severity != Error })
}

func (s Site) inMaintenance(name string) bool {
	return slices.ContainsFunc(s.Cluster.Nodes, func(n model.Node) bool { return n.Maintenance && n.Name == name })
}

// excuse drops what concerns only hosts in maintenance. The quorum that is left is still worth knowing.
func (s Site) excuse(findings Findings) (kept Findings) {
	for _, finding := range findings {
		switch {
		case len(finding.Hosts) == 0 || slices.ContainsFunc(finding.Hosts, func(name string) bool { return !s.inMaintenance(name) }):
			kept = append(kept, finding)
		case finding.Rule == "etcd-member-dead":
			finding.Severity, finding.Fix = Info, "Its host is in maintenance. When it is back, take 'maintenance: true' out of the file and run apply."
			kept = append(kept, finding)
		}
	}
	return kept
}

func objectsMissing(s Site) (findings Findings) {
	for _, gap := range s.Gaps {
		finding := At(s.File, Error, "object-missing", gap.Subject,
			fmt.Sprintf("Of %s, the cluster lacks %s.", gap.Part, some(gap.Objects, 4)), runApply+", which creates what is missing.")
		if gap.NeedsBundle {
			finding.Fix += " If you use a bundle, make a new one with 'slipway bundle create' first."
		}
		if gap.NoPodNetwork {
			finding.Rule, finding.Message = "cni-missing", finding.Message+" Nothing keeps the pod network up."
		}
		findings = append(findings, finding)
	}
	return findings
}

// kubeadmAddon makes a finding's fix the command that brings back a deleted workload of kubeadm's, which apply does not install.
// It reports false while the workload exists, and when its ConfigMap is gone too, as kubeadm then takes the add-on to be turned off.
func (s Site) kubeadmAddon(finding Finding, kind, name string) (Finding, bool) {
	has := func(kind string) bool {
		return slices.ContainsFunc(s.Live.Objects, func(o manifest.Object) bool {
			return o.GetName() == name && o.GetKind() == kind && o.GetNamespace() == "kube-system"
		})
	}
	at := slices.IndexFunc(s.Cluster.Nodes, func(n model.Node) bool { return n.IsControlPlane() && n.Joined && !n.Adopted })
	if !s.Managed || s.Cluster.Traits.EmbeddedControlPlane || at < 0 || !s.canSee(kind) || has(kind) || !has("ConfigMap") {
		return finding, false
	}
	finding.Fix = fmt.Sprintf("Have kubeadm create the %s %s again.", kind, name)
	return finding.On(s.Cluster.Nodes[at].Name).run("kubeadm upgrade node phase addon %s", name), true
}

func proxyMissing(s Site) Findings {
	finding, missing := s.kubeadmAddon(place{subject: "DaemonSet kube-system/kube-proxy"}.finding(Error, "object-missing",
		"The cluster lacks DaemonSet kube-system/kube-proxy, so Services lead to pods that may be gone.", ""), "DaemonSet", "kube-proxy")
	// The user's own pod network may do its job.
	if !missing || s.Cluster.Network.CNI == spec.CNINone {
		return nil
	}
	return Findings{finding}
}

func (s Site) lacksPodNetwork() bool {
	return slices.ContainsFunc(s.Gaps, func(gap Gap) bool { return gap.NoPodNetwork })
}

// nodesSeen gives each host that answered over SSH with its Node, which may be nil.
func (s Site) nodesSeen(yield func(model.Node, *corev1.Node) bool) {
	byName, byAddress := map[string]*corev1.Node{}, map[string]*corev1.Node{}
	for _, node := range s.Live.Nodes() {
		byName[node.Name], byAddress[kube.NodeAddress(node)] = node, node
	}
	for _, n := range s.Cluster.Nodes {
		node := byName[n.Name]
		// Another tool may have named its nodes in its own way.
		if node == nil && !s.Managed {
			node = byAddress[n.Address.String()]
		}
		if n.Facts.Sight == facts.OverSSH && !yield(n, node) {
			return
		}
	}
}

func nodesMissing(s Site) (findings Findings) {
	if !s.Managed || !s.canSee("Node") {
		return nil
	}
	for n, node := range s.nodesSeen {
		says, fix := "%s has not joined the cluster.", runApply+", which joins it."
		switch {
		case n.Joined && node != nil:
			continue
		case n.Joined && n.Adopted:
			says, fix = "The Node of %s has been deleted.", "Reboot the host. Its kubelet then registers again, with a clean pod network."
		case n.Joined:
			says, fix = "The Node of %s has been deleted.", runApply+", which registers it again."
		case node != nil:
			says, fix = "%s has been reset, and the cluster still has its Node.", runApply+", which joins the host afresh."
		}
		if _, holds := n.Facts.Address(s.Cluster.ControlPlane.VIPAddress); holds && !n.Joined {
			says += " It still holds the VIP."
		}
		findings = append(findings, s.onHost([]string{n.Name}, Error, "node-missing", fmt.Sprintf(says, n.Name), fix))
	}
	return findings
}

// hasLostNode is true for a host whose flannel was set up for a Node that has since been deleted.
func (s Site) hasLostNode(n model.Node) bool {
	nodes := s.KnownNodes
	if s.Live != nil && s.canSee("Node") {
		nodes = map[string]*corev1.Node{}
		for _, node := range s.Live.Nodes() {
			nodes[node.Name] = node
		}
	}
	if len(nodes) == 0 || !n.Joined || s.Cluster.Network.CNI != spec.CNIFlannel || !s.Managed {
		return false
	}
	node, pods := nodes[n.Name], s.Cluster.Network.PodCIDR
	if node == nil {
		return true
	}
	_, stale := n.Facts.StalePodAddress(pods, facts.FirstIPv4(node.Spec.PodCIDR))
	return stale || n.Facts.FlannelOutlived(pods, node)
}

const rebootFix = "Drain the node and reboot it, which clears the old range."

func podRangeStale(s Site) (findings Findings) {
	for n, node := range s.nodesSeen {
		// Other pod networks do not go by the Node's block.
		own := s.Managed && !n.Adopted && s.Cluster.Network.CNI == spec.CNIFlannel
		if node == nil || !n.Joined || !own && !slices.Contains(n.Facts.CNIPlugins, "flannel") {
			continue
		}
		block, _ := netip.ParsePrefix(node.Spec.PodCIDR) // a new Node has none for a moment
		var message string
		switch stale, isStale := n.Facts.StalePodAddress(s.Cluster.Network.PodCIDR, block); {
		case isStale:
			message = fmt.Sprintf("%s has a new Node with the pod range %s. Its %s still has %s, so new pods there get no network.",
				n.Name, block, stale.Interface, stale.Prefix)
		// A flannel from another tool may keep its leases in etcd.
		case own && n.Facts.FlannelOutlived(s.Cluster.Network.PodCIDR, node):
			message = n.Name + " has a new Node that flannel has not announced, so the other nodes have no route to its pods."
		default:
			continue
		}
		fix := rebootFix
		if own {
			fix = runApply + ", which resets the pod network there and restarts the node's pods."
		}
		findings = append(findings, s.onHost([]string{n.Name}, Error, "pod-range-stale", message, fix))
	}
	return findings
}

// controllersDown is for a control plane of static pods. One running copy of each is enough.
func controllersDown(s Site) (findings Findings) {
	if len(s.Live.Component("kube-apiserver")) == 0 {
		return nil
	}
	reporting := s.Live.ReportingNodes()
	runs := func(pod *corev1.Pod) bool {
		// A pod on a silent node may run, and that node is named by another rule.
		return !reporting[pod.Spec.NodeName] || slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
			return c.State.Running != nil
		})
	}
	for _, name := range []string{"controller-manager", "scheduler"} {
		pods := s.Live.Component("kube-" + name)
		if slices.ContainsFunc(pods, runs) {
			continue
		}
		finding := place{subject: "kube-" + name}.finding(Error, "controller-down", "No kube-"+name+" runs, so workloads get no new pods.",
			fmt.Sprintf("On the control-plane hosts, fix what its log names. Put back a missing /etc/kubernetes/manifests/kube-%s.yaml.", name))
		for _, pod := range pods {
			finding.stops = append(finding.stops, facts.WorkloadOf(pod))
		}
		findings = append(findings, finding)
	}
	return findings
}

// leftCordoned leaves alone a cordon that is someone else's.
func leftCordoned(s Site) (findings Findings) {
	for _, node := range s.Live.Nodes() {
		if node.Spec.Unschedulable && node.Annotations[kube.Cordoned] != "" {
			findings = append(findings, s.onHost([]string{node.Name}, Error, "node-cordoned",
				node.Name+" takes no pods: Slipway cordoned it in a run that has not finished.", runApply+", unless a run is under way."))
		}
	}
	return findings
}
