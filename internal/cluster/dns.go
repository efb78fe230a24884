package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// dnsServers names the Deployment that the distribution makes.
func dnsServers() []*unstructured.Unstructured {
	servers := new(unstructured.Unstructured)
	servers.SetAPIVersion("apps/v1")
	servers.SetKind("Deployment")
	servers.SetNamespace(metav1.NamespaceSystem)
	servers.SetName("coredns")
	return []*unstructured.Unstructured{servers}
}

// dnsSpread moves a DNS server when both went to the first node that became ready. Losing that node would stop all lookups.
type dnsSpread struct {
	// nodesJoin limits it to runs that add nodes, so that a settled cluster has no change pending.
	nodesJoin bool
}

func (d dnsSpread) Pending(context.Context, *kube.Reader) ([]plan.Change, error) {
	if !d.nodesJoin {
		return nil, nil
	}
	return []plan.Change{{Action: plan.Run, Subject: "move a CoreDNS pod if all are on one node"}}, nil
}

func (dnsSpread) Apply(ctx context.Context, api *kube.Client) error {
	return kube.Retry(ctx, func(ctx context.Context) error {
		var list corev1.PodList
		if err := api.List(ctx, &list, client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels{"k8s-app": "kube-dns"}); err != nil {
			return err
		}
		pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil || pod.Spec.NodeName == "" })
		if len(pods) < 2 || slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName != pods[0].Spec.NodeName }) {
			return nil
		}
		return client.IgnoreNotFound(api.Delete(ctx, &pods[0]))
	})
}
