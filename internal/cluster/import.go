package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/importer"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Import describes the cluster of which target is a control-plane host. It only reads.
func Import(ctx context.Context, target spec.SSH, options observe.Options) (*importer.Draft, error) {
	site, h, err := observe.OpenControlPlaneHost(ctx, target, options)
	if err != nil {
		return nil, err
	}
	defer site.Close()
	if record := h.Membership.Record; h.IsMember() && !record.Adopted {
		return nil, errors.New("it is of the cluster " + record.Cluster + ", which Slipway made; that cluster's file is in every backup")
	} else if h.Membership.Version.IsZero() {
		return nil, errors.New("it has no API server that kubeadm or k3s set up; name a control-plane host")
	}
	api, err := site.APIOf(ctx, h)
	if err != nil {
		return nil, err
	}
	settings, err := site.Distribution.Adopt(ctx, api.Reader)
	nodes, nodesErr := api.ListNodes(ctx)
	if err := cmp.Or(err, nodesErr); err != nil {
		return nil, err
	}
	outline := site.Distribution.Outline(settings)
	draft := importer.New(cmp.Or(h.Membership.Record.Cluster, outline.Name))
	// The file names it only if it is not the default.
	if name := site.DistributionName(); name != spec.Kubeadm {
		draft.Kubernetes.Distribution = name
	}
	describeHosts(draft, nodes, h)
	describeOutline(draft, outline, h)
	if err := describeNetwork(ctx, draft, api.Reader); err != nil {
		return nil, err
	}
	return draft, describePools(ctx, draft, api.Reader)
}

func describeHosts(draft *importer.Draft, nodes map[string]*corev1.Node, entered *state.Host) {
	draft.SSH.User = entered.SSH.User
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		node, entry := nodes[name], state.EntryOf(nodes[name])
		if node.Status.NodeInfo.MachineID == entered.Facts.MachineID && entered.SSH.Address != entry.Address.String() {
			entry.SSH.Address = entered.SSH.Address
		}
		entry.SSH.Port = entered.SSH.Port
		draft.Hosts = append(draft.Hosts, entry)
	}
	slices.SortStableFunc(draft.Hosts, func(a, b spec.Host) int { return strings.Compare(string(a.Role), string(b.Role)) })
}

func describeOutline(draft *importer.Draft, outline distro.Outline, entered *state.Host) {
	draft.Kubernetes.Version = entered.Membership.Version
	draft.Network = spec.Network{PodCIDR: outline.PodCIDR, ServiceCIDR: outline.ServiceCIDR, ProxyMode: outline.ProxyMode}
	draft.ControlPlane = spec.ControlPlane{Endpoint: outline.Endpoint, VIP: spec.VIPNone}
	if planes := draft.ControlPlanes(); outline.Endpoint.Host == "" && len(planes) > 0 {
		draft.ControlPlane.Endpoint = spec.Endpoint{Host: planes[0].Address.String(), Port: entered.Membership.APIPort}
	}
	if !entered.Facts.CgroupV2 && entered.Membership.Version.AtLeast(1, 35) {
		draft.Waive = []string{"cgroup-v1"}
	}
	draft.Notes = append(draft.Notes, outline.Notes...)
}

func describeNetwork(ctx context.Context, draft *importer.Draft, api *kube.Reader) error {
	draft.Network.CNI = spec.CNINone
	for name, network := range parts.Networks {
		if runs, err := network.Runs(ctx, api, &draft.Network); err != nil {
			return err
		} else if runs {
			draft.Network.CNI = name
		}
	}
	return nil
}

func describePools(ctx context.Context, draft *importer.Draft, api *kube.Reader) error {
	objects, err := api.All(ctx, observe.PoolKind)
	if meta.IsNoMatchError(err) {
		return nil
	}
	for _, pool := range manifest.Pools(objects) {
		if len(pool.Ranges) > 0 {
			draft.LoadBalancer.Pools = append(draft.LoadBalancer.Pools, spec.Pool{Name: pool.GetName(), Addresses: pool.Ranges})
			// A pool would else bring an ingress controller with it.
			draft.Ingress.Controller = spec.IngressNone
		}
	}
	return err
}
