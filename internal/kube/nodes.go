package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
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

// NodeSet is some nodes by name, or with Others all but those.
type NodeSet struct {
	Names  []string
	Others bool
}

// Has is false for the empty name of a pod that has no node yet.
func (s NodeSet) Has(name string) bool {
	return name != "" && slices.Contains(s.Names, name) != s.Others
}

// IsEmpty is true when no node can be in it.
func (s NodeSet) IsEmpty() bool { return len(s.Names) == 0 && !s.Others }

// ListNodes is Nodes, tried again after a passing fault.
func (r *Reader) ListNodes(ctx context.Context) (nodes map[string]*corev1.Node, err error) {
	err = Retry(ctx, func(ctx context.Context) error {
		nodes, err = r.Nodes(ctx)
		return err
	})
	return nodes, err
}

// DeleteNode also deletes the node's pods, which the cluster would replace only a minute later.
func (c *Client) DeleteNode(ctx context.Context, name string) error {
	if err := c.Remove(ctx, NamedNode(name)); err != nil {
		return err
	}
	return c.DeletePods(ctx, name, func(*corev1.Pod) bool { return true }, client.GracePeriodSeconds(0))
}

// DeletePods deletes the chosen ones of a node's pods.
func (c *Client) DeletePods(ctx context.Context, node string, chosen func(*corev1.Pod) bool, options ...client.DeleteOption) error {
	return Retry(ctx, func(ctx context.Context) error {
		pods, err := c.PodsOn(ctx, node)
		for _, pod := range pods {
			if err == nil && chosen(&pod) {
				err = c.Remove(ctx, &pod, options...)
			}
		}
		return err
	})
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

// IsWindows goes by the label, as the scheduler does.
func IsWindows(node *corev1.Node) bool {
	return node.Labels[corev1.LabelOSStable] == string(corev1.Windows)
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

// PodsOn lists a node's pods.
func (r *Reader) PodsOn(ctx context.Context, node string) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := r.List(ctx, &list, client.MatchingFields{"spec.nodeName": node})
	return list.Items, err
}

// Edit changes an object that has only its name set. One that does not exist is left at that.
func Edit[Object client.Object](ctx context.Context, api *Client, named Object, change func(Object)) error {
	return Retry(ctx, func(ctx context.Context) error {
		live := named.DeepCopyObject().(Object)
		if err := api.Get(ctx, client.ObjectKeyFromObject(live), live); err != nil {
			return client.IgnoreNotFound(err)
		}
		before := live.DeepCopyObject().(Object)
		if change(live); equality.Semantic.DeepEqual(before, live) {
			return nil
		}
		return api.Patch(ctx, live, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
}

// Remove deletes an object, unless it is gone already.
func (c *Client) Remove(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return Retry(ctx, func(ctx context.Context) error { return client.IgnoreNotFound(c.Delete(ctx, object, options...)) })
}

// NamedNode is a Node of which only the name is known.
func NamedNode(name string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// Silence takes back what the cluster believes of a node that is not there: that it and its pods are ready, and its static pods.
func (c *Client) Silence(ctx context.Context, node string) error {
	const notReady = `{"status":{"conditions":[{"type":"Ready","status":%q,"reason":"Restored","message":"it has not reported since the restore"}]}}`
	return Retry(ctx, func(ctx context.Context) error {
		_, err := c.core.Nodes().PatchStatus(ctx, node, fmt.Appendf(nil, notReady, corev1.ConditionUnknown))
		pods, listErr := c.PodsOn(ctx, node)
		for _, pod := range pods {
			if err = client.IgnoreNotFound(err); err != nil {
				break
			}
			if isStatic(&pod) {
				err = c.Delete(ctx, &pod, client.GracePeriodSeconds(0))
			} else if PodReady(&pod) {
				_, err = c.core.Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, fmt.Appendf(nil, notReady, corev1.ConditionFalse),
					metav1.PatchOptions{}, "status")
			}
		}
		return cmp.Or(client.IgnoreNotFound(err), listErr)
	})
}
