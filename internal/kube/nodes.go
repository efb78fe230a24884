package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
)

// Nodes gives the cluster's Nodes by name. A nil Reader has none.
func (r *Reader) Nodes(ctx context.Context) (map[string]*corev1.Node, error) {
	nodes := map[string]*corev1.Node{}
	if r == nil {
		return nodes, nil
	}
	var list corev1.NodeList
	err := r.List(ctx, &list)
	for i := range list.Items {
		nodes[list.Items[i].Name] = &list.Items[i]
	}
	return nodes, err
}

// NodeReady reports whether a Node's kubelet says that it is ready, and if not, why. The Node may be nil.
func NodeReady(node *corev1.Node) (bool, string) {
	if node == nil {
		return false, "the cluster has no such node"
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionTrue, condition.Message
		}
	}
	return false, "its kubelet has not reported yet"
}

// NodeAddress is a Node's address in the cluster.
func NodeAddress(node *corev1.Node) string {
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			return address.Address
		}
	}
	return ""
}

// KubeletSettings is the JSON that a node's kubelet serves as /configz.
func (r *Reader) KubeletSettings(ctx context.Context, node string) ([]byte, error) {
	return r.core.RESTClient().Get().Resource("nodes").Name(node).SubResource("proxy").Suffix("configz").Do(ctx).Raw()
}
