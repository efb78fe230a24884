package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// AddNetwork plans the default pod network for a cluster that has none, such as a new one of Cluster API's.
func (o Outside) AddNetwork(ctx context.Context, request Request) (*Plan, error) {
	live, err := facts.SurveyCluster(ctx, o.API.Reader, rangeFinders())
	if err != nil {
		return nil, err
	}
	if !live.PodCIDR.IsValid() {
		return nil, errors.New("the cluster has no pod range yet; wait for its first control-plane node, and check that its Cluster has spec.clusterNetwork.pods")
	}
	cluster := modelOf(live)
	cluster.Network = spec.DefaultNetwork()
	cluster.Network.PodCIDR, cluster.Network.ProxyMode = live.PodCIDR, cmp.Or(live.ProxyMode, cluster.Network.ProxyMode)
	network := networks[cluster.Network.CNI]
	runs, err := network.Runs(ctx, o.API.Reader, &cluster.Network)
	if err != nil {
		return nil, err
	}
	if !runs && slices.ContainsFunc(live.Nodes(), isReady) {
		return nil, errors.New("a node is ready, so the cluster has a pod network already, and a second would break it")
	}
	wants := artifact.Wants{Versions: map[spec.Component]spec.Version{spec.ComponentKubernetes: live.Version}}
	for _, node := range live.Nodes() {
		if platform := artifact.Platform("linux/" + node.Status.NodeInfo.Architecture); !slices.Contains(wants.Platforms, platform) {
			wants.Platforms = append(wants.Platforms, platform)
		}
	}
	built, err := withArtifacts(ctx, request.Supplier, wants, func(picker *artifact.Picker) (addon.Addon, error) { return network.Build(cluster, picker) })
	if err != nil {
		return nil, err
	}
	g := &build{graph: (&Site{api: o.API}).newGraph(request)}
	g.stages(built, nil, nil)
	return g.finish(ctx, new(Plan))
}
