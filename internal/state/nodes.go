package state

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// SSHAnnotation marks the Node of a host that was in the file. It says how to reach the host once it has left the file.
const SSHAnnotation = "slipway/ssh"

// Node is nil when the cluster has none of that name, or the Nodes are unknown.
func (c Cluster) Node(name string) *corev1.Node { return c.Nodes.OrZero()[name] }

// LacksNode is true only when the Nodes were seen, and none has the name.
func (c Cluster) LacksNode(name string) bool {
	nodes, known := c.Nodes.Get()
	return known && nodes[name] == nil
}

// AnyNodeReady is true once the cluster has a pod network.
func (c Cluster) AnyNodeReady() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.Nodes.OrZero())), IsReady)
}

// IsCordonedBySlipway is true for a node whose drain an earlier run has not undone.
func (c Cluster) IsCordonedBySlipway(name string) bool {
	node := c.Node(name)
	return node != nil && node.Annotations[kube.Cordoned] != ""
}

// UnlistedNodes are those that are no host of the file, by name.
func (c Cluster) UnlistedNodes() []*corev1.Node {
	others := maps.Clone(c.Nodes.OrZero())
	for _, h := range c.Hosts {
		// A member's own record has the file's address, whatever its Node says.
		if node := others[h.Name]; node != nil && (!h.IsNew() || h.Owns(node)) {
			delete(others, h.Name)
		}
	}
	return slices.SortedFunc(maps.Values(others), func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
}

// UnlistedAddresses are those of the UnlistedNodes.
func (c Cluster) UnlistedAddresses() (addresses []netip.Addr) {
	for _, node := range c.UnlistedNodes() {
		if address := EntryOf(node).Address; address.IsValid() {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// EntryOf is what a file would say of a Node. One that has not reported has no address.
func EntryOf(node *corev1.Node) spec.Host {
	entry := spec.Host{Name: node.Name, Role: spec.RoleWorker}
	entry.Address, _ = netip.ParseAddr(kube.NodeAddress(node))
	if _, labelled := node.Labels[model.ControlPlaneRole]; labelled {
		entry.Role = spec.RoleControlPlane
	}
	if kube.IsWindows(node) {
		entry.OS = spec.Windows
	}
	return entry
}

// IsReady is false for a Node that is nil.
func IsReady(node *corev1.Node) bool {
	ready, _ := kube.NodeReady(node)
	return ready
}

// KubeletVersion is zero for a Node that is nil or has not reported.
func KubeletVersion(node *corev1.Node) spec.Version {
	version, _ := spec.ParseVersion(cmp.Or(node, new(corev1.Node)).Status.NodeInfo.KubeletVersion)
	return version
}

// NodeHealth is a fresh look at one node, for the health gate.
type NodeHealth struct {
	Node *corev1.Node
	// Pods are the node's as the API has them, and KubeletPods as its kubelet does.
	Pods, KubeletPods []corev1.Pod
}
