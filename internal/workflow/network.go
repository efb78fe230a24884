package workflow

import (
	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/model"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/state"
)

// AddPodNetwork installs one in a cluster of which only the API is at hand.
func AddPodNetwork(now state.Cluster, cluster *model.Cluster, picker *artifact.Picker) (op.Graph, error) {
	graph := op.Graph{Now: now, Want: desired.Cluster{Cluster: cluster}}
	network, err := parts.Networks[cluster.Network.CNI].Build(cluster, picker)
	if err != nil {
		return graph, err
	}
	enforcer := parts.EnforcerOf(cluster)
	enforces := picker.Has(enforcer.Component)
	if reason := whyEnforcerIsNeeded(now.Addons.Policies, enforcer, nil); !enforces && reason != "" {
		return graph, rules.UsageError(reason + " " + newBundleFix)
	}
	noteEnforcement(&graph, enforcer)
	graph.Phase = op.Seq(
		op.OneByOne(network.Stages, func(stage addon.Stage) op.Phase { return applyStage(stage, op.Excused{}) }),
		// Such a cluster has no list of the add-ons' objects to prune by.
		op.If(enforces && now.Addons.Policies.Refused, op.InCluster("Accept NetworkPolicies", op.DeleteObject{Object: enforcer.Refusal})),
	)
	return graph, nil
}
