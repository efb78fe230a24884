// Package vip is what every holder of the API's address has in common.
package vip

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
)

// Provider is one way to hold the address: a static pod on each control-plane host.
type Provider struct {
	Images []artifact.ImageName
	// Pod gives a node's pod, and the files that it mounts.
	Pod func(*model.Cluster, model.Node, *artifact.Picker) (*corev1.Pod, node.Files)
}

// Files are a node's files, with the pod last so that it finds the others.
func (p Provider) Files(cluster *model.Cluster, n model.Node, picker *artifact.Picker, staticPods string) (node.Files, error) {
	pod, files := p.Pod(cluster, n, picker)
	pod.APIVersion, pod.Kind, pod.Namespace = "v1", "Pod", "kube-system"
	pod.Spec.HostNetwork, pod.Spec.PriorityClassName = true, "system-node-critical"
	// A static pod gets no priority from its class.
	pod.Spec.Priority = new(int32(2000001000))
	text, err := yaml.Marshal(pod)
	return append(files, node.Config(staticPods+"/"+pod.Name+".yaml", string(text))), err
}

// LinkOf is a node's own address on the VIP's segment. With vip-off-subnet waived, it is the node's address.
func LinkOf(cluster *model.Cluster, n model.Node) facts.Address {
	own, _ := n.Facts.Address(n.Address)
	address := cluster.ControlPlane.VIPAddress
	if onSegment, ok := n.Facts.Segment(address); ok && !own.Prefix.Contains(address) {
		return onSegment
	}
	return own
}
