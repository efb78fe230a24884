package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
)

var poolKind = schema.GroupVersionKind{Group: "metallb.io", Version: "v1beta1", Kind: "IPAddressPool"}

// theirPart is something that the file describes, and that an adopted cluster may have from other hands.
type theirPart struct {
	part spec.Part
	// title is empty when the file has none of it.
	title string
	// addon is the name under which Slipway records its own.
	addon   string
	present bool
	drop    func(*spec.Cluster)
}

// takeStock takes out of this run's file what the cluster has from other hands, unless the file claims it. It gives a note for each.
func (s *Site) takeStock(ctx context.Context, live map[string]*corev1.Node) (notes []string, err error) {
	if err := s.adopt(ctx, live); err != nil || !s.outline().Adopted {
		return nil, err
	}
	recorded, err := addon.Recorded(ctx, s.reader())
	parts, partsErr := s.theirParts(ctx, live)
	if err := cmp.Or(err, partsErr); err != nil {
		return nil, err
	}
	file := *s.file
	for _, p := range parts {
		packaged := slices.Contains(s.outline().Runs, p.part)
		if !p.present && !packaged || p.title == "" || slices.ContainsFunc(recorded, func(e addon.Entry) bool { return e.Addon == p.addon }) {
			continue
		}
		if !slices.Contains(file.Claim, p.part) {
			p.drop(&file.Cluster)
			notes = append(notes, fmt.Sprintf("The cluster has %s from other hands, which stays yours. To have Slipway run it, add %s to claim.", p.title, p.part))
		} else if packaged {
			return nil, refuse(rules.At(s.file, rules.Error, "not-supported", "claim", fmt.Sprintf("%s itself runs %s, which would fight Slipway's.", s.file.Kubernetes.Distribution, p.title),
				"Turn that off in the configuration of every server, and restart them in turn."))
		} else if err := s.mayClaim(ctx, p); err != nil {
			return nil, err
		}
	}
	if file.ControlPlane.VIP != spec.VIPNone && s.endpointIsTheirs(ctx) {
		file.ControlPlane.VIP, file.ControlPlane.VIPAddress = spec.VIPNone, netip.Addr{}
	}
	s.file = &file
	return notes, nil
}

func (s *Site) theirParts(ctx context.Context, live map[string]*corev1.Node) ([]theirPart, error) {
	var classes networkingv1.IngressClassList
	classesErr := s.reader().List(ctx, &classes)
	pools, err := s.reader().Names(ctx, poolKind, "")
	if meta.IsNoMatchError(err) {
		err = nil
	}
	unless := func(none bool, title string) string { return map[bool]string{false: title}[none] }
	cni, controller := s.file.Network.CNI, s.file.Ingress.Controller
	parts := []theirPart{
		{spec.PartCNI, unless(cni == spec.CNINone, "a pod network"), string(cni), slices.ContainsFunc(slices.Collect(maps.Values(live)), isReady),
			func(c *spec.Cluster) { c.Network.CNI = spec.CNINone }},
		{spec.PartLoadBalancer, unless(len(s.file.LoadBalancer.Pools) == 0, "a load balancer"), "metallb", len(pools) > 0,
			func(c *spec.Cluster) { c.LoadBalancer = spec.LoadBalancer{} }},
		{spec.PartIngress, unless(controller == spec.IngressNone, "an ingress controller"), string(controller), len(classes.Items) > 0,
			func(c *spec.Cluster) { c.Ingress.Controller = spec.IngressNone }},
	}
	for _, name := range s.file.Addons {
		sign := extras[name].Sign.DeepCopy()
		found := s.reader().Get(ctx, client.ObjectKeyFromObject(sign), sign)
		err, parts = cmp.Or(err, client.IgnoreNotFound(found)), append(parts, theirPart{spec.Part(name), string(name), string(name), found == nil, func(c *spec.Cluster) {
			c.Addons = filter(c.Addons, func(other spec.Addon) bool { return other != name })
		}})
	}
	return parts, cmp.Or(classesErr, err)
}

// mayClaim keeps a second pod network from being put beside the first.
func (s *Site) mayClaim(ctx context.Context, p theirPart) error {
	network := networks[s.file.Network.CNI]
	if p.part != spec.PartCNI || network == nil {
		return nil
	}
	runs, err := network.Runs(ctx, s.reader(), new(spec.Network))
	if err == nil && !runs {
		err = refuse(rules.At(s.file, rules.Error, "not-supported", "claim", fmt.Sprintf("The pod network is not %s as its own manifest installs it, so Slipway cannot take it over.", p.addon), "Take cni out of claim."))
	}
	return err
}

// endpointIsTheirs is true when the cluster had the file's endpoint before Slipway held it.
func (s *Site) endpointIsTheirs(ctx context.Context) bool {
	if provider := s.vip(); provider != nil {
		for _, m := range s.controlMembers() {
			// In doubt Slipway starts no second holder of the address.
			written, _ := node.Written(ctx, m.connection.Reader)
			if slices.Contains(written, provider.Manifest(s.distribution.Layout().StaticPods)) {
				return false
			}
		}
	}
	live := s.outline().Endpoint
	return live.Host != "" && !s.hasAddress(live.Address())
}
