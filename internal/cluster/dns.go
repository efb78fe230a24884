package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// dnsServers names the Deployment that the distribution makes.
func dnsServers() []*unstructured.Unstructured {
	return []*unstructured.Unstructured{systemWorkload("Deployment", "coredns")}
}

func systemWorkload(kind, name string) *unstructured.Unstructured {
	servers := new(unstructured.Unstructured)
	servers.SetAPIVersion("apps/v1")
	servers.SetKind(kind)
	servers.SetNamespace(metav1.NamespaceSystem)
	servers.SetName(name)
	return servers
}

// dnsSpread has DNS servers placed afresh. They all go to the first node that is ready, where they sit out
// a delay for starting before its network, and where losing one node would stop every lookup.
type dnsSpread struct {
	// nodesJoin limits it to runs that add nodes, so that a settled cluster has no change pending.
	nodesJoin bool
	oneNode   bool
}

func (d dnsSpread) Pending(context.Context, *kube.Reader) ([]plan.Change, error) {
	if !d.nodesJoin {
		return nil, nil
	}
	return []plan.Change{{Action: plan.Run, Subject: "replace CoreDNS pods that have not started, or that share a node"}}, nil
}

func (d dnsSpread) Apply(ctx context.Context, api *kube.Client) error {
	return kube.Retry(ctx, func(ctx context.Context) error {
		var list corev1.PodList
		if err := api.List(ctx, &list, client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels{"k8s-app": "kube-dns"}); err != nil {
			return err
		}
		served := map[string]bool{}
		for _, pod := range list.Items {
			node := pod.Spec.NodeName
			if pod.DeletionTimestamp != nil || node == "" {
				continue
			}
			if pod.Status.Phase != corev1.PodPending && (!served[node] || d.oneNode) {
				served[node] = true
			} else if err := api.Delete(ctx, &pod); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
		return nil
	})
}
