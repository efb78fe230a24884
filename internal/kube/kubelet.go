package kube

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// KubeletSettings is the JSON that a node's kubelet serves as /configz.
func (r *Reader) KubeletSettings(ctx context.Context, node string) ([]byte, error) {
	return r.askKubelet(ctx, node, "configz")
}

// KubeletPods are a node's pods as its kubelet has them. Only for a static pod is the status the kubelet's own.
func (r *Reader) KubeletPods(ctx context.Context, node string) ([]corev1.Pod, error) {
	text, err := r.askKubelet(ctx, node, "pods")
	var list corev1.PodList
	if err == nil {
		err = json.Unmarshal(text, &list)
	}
	return list.Items, err
}

func (r *Reader) askKubelet(ctx context.Context, node, page string) ([]byte, error) {
	return bodyOf(ctx, r.core.RESTClient().Get().Resource("nodes").Name(node).SubResource("proxy").Suffix(page))
}

// IsCutOff tells whether a kubelet gave no answer because the API server's packets do not reach it.
// It goes by text, as that is all that the API server passes on. A refused connection does not count:
// a kubelet that has just stopped refuses too, and its Node stays ready for most of a minute.
func IsCutOff(err error) bool {
	signs := []string{"deadline exceeded", "i/o timeout", "no route to host", "client connection lost"}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(err.Error(), sign) })
}
