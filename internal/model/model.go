// Package model resolves the cluster file and the hosts' facts into each node's settings. It is pure.
package model

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Cluster is the file with everything that follows from it.
type Cluster struct {
	*spec.Cluster
	// Version is the file's, else the live cluster's, else the bundle's.
	Version spec.Version
	// Settings are the live cluster's in the form that records store, which only the distribution reads. They are empty for a new one.
	Settings  string
	Inherited Inherited
	// Nodes are in the file's order.
	Nodes []Node
	// Unlisted are the addresses of the live cluster's nodes that the file does not have.
	Unlisted []netip.Addr
	// Ports and Modules are what the distribution and the add-ons need of nodes.
	Ports   []Port
	Modules []string
	// SignedKubelets is true when an add-on checks the kubelets' certificates, and OwnPlugins when the pod network brings the CNI plugins.
	SignedKubelets, OwnPlugins bool
	// Bootstrapped is true when somebody else's kubeadm configuration names the node and sets its kubelet, as with Cluster API.
	Bootstrapped bool
	// Traits and ReadyPath are the distribution's, and Packaged names the add-ons that it runs by itself.
	Traits    Traits
	ReadyPath string
	Packaged  []string
}

// Inherited is what an adopted cluster's own settings say of its hosts.
type Inherited struct {
	// Kubelet is its KubeletConfiguration, and NodePorts the API server's service-node-port-range.
	Kubelet   spec.Patch
	NodePorts string
}

// Traits are the ways in which a distribution differs from a plain kubelet beside containerd.
type Traits struct {
	// EmbeddedRuntime is true when a node's service brings its own containerd, and EmbeddedKubelet when no kubelet has a unit and flags of its own.
	EmbeddedRuntime, EmbeddedKubelet bool
	// EmbeddedControlPlane is true when that service runs the control plane too, in place of static pods and kubeadm's add-ons.
	EmbeddedControlPlane bool
	// ForwardingPods is true when it has pods that forward packets, such as those of a load balancer.
	ForwardingPods bool
}

// Node is one host of the file.
type Node struct {
	spec.Host
	Facts facts.Host
	// RunsWorkloads is true for the file's WorkloadHosts.
	RunsWorkloads bool
	// Blank is a host that holds nothing of a cluster, and Joined one that is a node. One whose join was cut short is neither.
	Blank, Joined bool
	// Adopted is a node that another tool made.
	Adopted bool
	// Full is a node whose pods have asked for the memory that it would reserve.
	Full bool
}

// New takes one set of facts for each of the file's hosts.
func New(file *spec.Cluster, version spec.Version, found []facts.Host) *Cluster {
	cluster := &Cluster{Cluster: file, Version: version}
	runsWorkloads := map[string]bool{}
	for _, host := range file.WorkloadHosts() {
		runsWorkloads[host.Name] = true
	}
	for i, host := range file.Hosts {
		cluster.Nodes = append(cluster.Nodes, Node{Host: host, Facts: found[i], RunsWorkloads: runsWorkloads[host.Name]})
	}
	return cluster
}

// ControlPlaneRole is the label of control-plane nodes, and the key of their taint.
const ControlPlaneRole = "node-role.kubernetes.io/control-plane"

// WindowsTaint keeps Linux pods off a Windows node.
var WindowsTaint = corev1.Taint{Key: "os", Value: "windows", Effect: corev1.TaintEffectNoSchedule}

// ChoosesWorkloads is true for a control-plane host of which Slipway decides whether it runs any. An adopted one stays as it is, unless the file says.
func (n Node) ChoosesWorkloads() bool {
	return n.IsControlPlane() && (!n.Adopted || n.Workloads != nil)
}

// AllTaints is the file's taints, and the control plane's own where it runs no workloads. It is never nil.
func (n Node) AllTaints() []corev1.Taint {
	if n.IsWindows() && n.Taints == nil {
		return []corev1.Taint{WindowsTaint}
	}
	taints := []corev1.Taint{}
	for _, taint := range n.Taints {
		taints = append(taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	}
	own := corev1.Taint{Key: ControlPlaneRole, Effect: corev1.TaintEffectNoSchedule}
	if n.ChoosesWorkloads() && !n.RunsWorkloads && !slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&own) }) {
		taints = append(taints, own)
	}
	return taints
}

// WorkloadNodes are those that run workloads.
func (c *Cluster) WorkloadNodes() []Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n Node) bool { return !n.RunsWorkloads })
}

// EveryNodeTolerations lets an add-on's DaemonSet past the file's taints.
func (c *Cluster) EveryNodeTolerations() []corev1.Toleration {
	var keys []string
	for _, node := range c.Nodes {
		for _, taint := range node.Taints {
			keys = append(keys, taint.Key)
		}
	}
	slices.Sort(keys)
	var tolerations []corev1.Toleration
	for _, key := range slices.Compact(keys) {
		tolerations = append(tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	return tolerations
}

// AnyNodeTolerations is what an add-on's Deployment needs to run at all: nothing, unless every node that runs workloads is tainted.
func (c *Cluster) AnyNodeTolerations() []corev1.Toleration {
	if slices.ContainsFunc(c.WorkloadNodes(), func(n Node) bool { return len(n.Taints) == 0 }) {
		return nil
	}
	return c.EveryNodeTolerations()
}
