package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/workflow"
)

// AddNetwork plans the default pod network for a cluster that has none, such as a new one of Cluster API's.
func (o Outside) AddNetwork(ctx context.Context, request Request) (*Plan, error) {
	live, err := facts.SurveyCluster(ctx, o.API.Reader, parts.RangeFinders())
	if err != nil {
		return nil, err
	}
	if !live.PodCIDR.IsValid() {
		return nil, errors.New("the cluster has no pod range yet; wait for its first control-plane node, " +
			"and check that its Cluster has spec.clusterNetwork.pods")
	}
	cluster := modelOf(live)
	cluster.Network = spec.DefaultNetwork()
	cluster.Network.PodCIDR, cluster.Network.ProxyMode = live.PodCIDR, cmp.Or(live.ProxyMode, cluster.Network.ProxyMode)
	cluster.Network.ServiceCIDR = cmp.Or(live.ServiceCIDR, cluster.Network.ServiceCIDR)
	network := parts.Networks[cluster.Network.CNI]
	runs, err := network.Runs(ctx, o.API.Reader, &cluster.Network)
	if err != nil {
		return nil, err
	}
	if !runs && slices.ContainsFunc(live.Nodes(), state.IsReady) {
		return nil, errors.New("a node is ready, so the cluster has a pod network already, and a second would break it")
	}
	var now state.Cluster
	if now.Addons.Policies, err = observe.Policies(ctx, o.API.Reader, network.Enforcer, false); err != nil {
		return nil, err
	}
	if now.Addons.Policies.Refused, err = o.API.Exists(ctx, network.Enforcer.Refusal); err != nil {
		return nil, err
	}
	wants := artifact.Wants{Versions: map[spec.Component]spec.Version{spec.ComponentKubernetes: live.Version}}
	for _, node := range live.Nodes() {
		wants.Platforms = append(wants.Platforms, artifact.Platform("linux/"+node.Status.NodeInfo.Architecture))
	}
	graph, err := builder(func(picker *artifact.Picker) (operation.Graph, error) {
		return workflow.AddPodNetwork(now, cluster, picker)
	}).supplied(ctx, request.Supplier, wants)
	if err != nil {
		return nil, err
	}
	return newPlan(ctx, observe.OfAPI(o.API), graph, request)
}
