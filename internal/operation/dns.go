package operation

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// SpreadDNS has DNS servers placed afresh. They all go to the first node that is ready, where they sit out
// a delay for starting before its network, and where losing one node would stop every lookup.
type SpreadDNS struct {
	// NodesJoin limits it to runs that add nodes, so that a settled cluster has no change pending.
	NodesJoin bool
	OneNode   bool
}

// Pending implements kube.Task.
func (d SpreadDNS) Pending(context.Context, *kube.Reader) ([]plan.Change, error) {
	if !d.NodesJoin {
		return nil, nil
	}
	return []plan.Change{{Action: plan.Run, Subject: "replace CoreDNS pods that have not started, or that share a node"}}, nil
}

// Apply implements kube.Task.
func (d SpreadDNS) Apply(ctx context.Context, api *kube.Client) error {
	return kube.Retry(ctx, func(ctx context.Context) error {
		var list corev1.PodList
		if err := api.List(ctx, &list, kube.DNSServers); err != nil {
			return err
		}
		served := map[string]bool{}
		for _, pod := range list.Items {
			node := pod.Spec.NodeName
			if pod.DeletionTimestamp != nil || node == "" {
				continue
			}
			if pod.Status.Phase != corev1.PodPending && (!served[node] || d.OneNode) {
				served[node] = true
			} else if err := api.Delete(ctx, &pod); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
		return nil
	})
}
