package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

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
	dry := new(artifact.Picker)
	if _, err := network.Build(cluster, dry); err != nil {
		return nil, err
	}
	wants := artifact.Wants{Components: dry.Asked(), Versions: map[spec.Component]spec.Version{spec.ComponentKubernetes: live.Version}}
	for _, node := range live.Nodes() {
		if platform := artifact.Platform("linux/" + node.Status.NodeInfo.Architecture); !slices.Contains(wants.Platforms, platform) {
			wants.Platforms = append(wants.Platforms, platform)
		}
	}
	source, err := request.Supplier.Supply(ctx, wants)
	if err != nil {
		return nil, err
	}
	picker := &artifact.Picker{Source: source}
	built, err := network.Build(cluster, picker)
	if err := cmp.Or(picker.Err(), err); err != nil {
		return nil, err
	}
	g := &build{graph: (&Site{api: o.API}).newGraph(request)}
	g.stages(built, nil)
	return g.finish(ctx, new(Plan))
}
