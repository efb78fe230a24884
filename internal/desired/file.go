package desired

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/vip"
)

// File is the user's file as it applies to a live cluster, whose distribution may rule out or replace a default.
func File(now state.Cluster, written *spec.File) *spec.File {
	file, outline := *written, now.Outline
	if outline.NoEtcd {
		file.Snapshots = spec.Snapshots{Disabled: true}
	}
	// A pool implies Slipway's ingress controller only where there is none, as the user has not asked to replace one.
	if !file.Has("ingress") && now.Settings != "" && !outline.UserManaged && slices.Contains(outline.Runs, spec.PartIngress) {
		file.Ingress = spec.UnchosenIngress()
		if !slices.Contains(parts.DistributionOf(&file.Cluster).Packaged(&file.Cluster), string(spec.PartIngress)) {
			file.Ingress = written.Ingress
		}
	}
	return &file
}

// claimable is something that the file describes, and that an adopted cluster may have from another tool.
type claimable struct {
	part  spec.Part
	title string
	// addon is the name under which Slipway records its own.
	addon string
	drop  func(*spec.Cluster)
}

func claimables(file *spec.Cluster) (list []claimable) {
	if cni := file.Network.CNI; cni != spec.CNINone {
		list = append(list, claimable{spec.PartCNI, "a pod network", string(cni), func(c *spec.Cluster) { c.Network.CNI = spec.CNINone }})
	}
	if len(file.LoadBalancer.Pools) > 0 {
		drop := func(c *spec.Cluster) { c.LoadBalancer = spec.LoadBalancer{} }
		list = append(list, claimable{spec.PartLoadBalancer, "a load balancer", "metallb", drop})
	}
	if controller := file.Ingress.Controller; controller != spec.IngressNone {
		drop := func(c *spec.Cluster) { c.Ingress.Controller = spec.IngressNone }
		list = append(list, claimable{spec.PartIngress, "an ingress controller", string(controller), drop})
	}
	for _, name := range file.Addons {
		drop := func(c *spec.Cluster) {
			c.Addons = slicesx.Filter(c.Addons, func(other spec.Addon) bool { return other != name })
		}
		list = append(list, claimable{spec.Part(name), string(name), string(name), drop})
	}
	return list
}

// WithoutUnclaimed takes out of the file what an adopted cluster has from another tool, unless the file claims it. It gives a note for each.
func WithoutUnclaimed(now state.Cluster, written *spec.File) (_ *spec.File, notes []string, _ error) {
	if !now.Outline.Adopted {
		return written, nil, nil
	}
	file := *written
	refuse := func(message, fix string) error {
		return rules.Refuse(rules.At(written, rules.Error, "not-supported", "claim", message, fix))
	}
	for _, c := range claimables(&written.Cluster) {
		packaged := slices.Contains(now.Outline.Runs, c.part)
		own := slices.ContainsFunc(now.Addons.Recorded, func(e addon.Entry) bool { return e.Addon == c.addon })
		switch {
		case own || !now.Addons.Present[c.part] && !packaged:
		case !slices.Contains(file.Claim, c.part):
			c.drop(&file.Cluster)
			const note = "The cluster has %s that Slipway did not install, which stays yours. To have Slipway run it, add %s to claim."
			notes = append(notes, fmt.Sprintf(note, c.title, c.part))
		case packaged:
			return nil, nil, refuse(fmt.Sprintf("%s itself runs %s, which would fight Slipway's.", file.Kubernetes.Distribution, c.title),
				"Turn that off in the configuration of every server, and restart them in turn.")
		case c.part == spec.PartCNI && !now.Addons.UpstreamNetwork.OrZero():
			return nil, nil, refuse(fmt.Sprintf("The pod network is not %s as its own manifest installs it, so Slipway cannot take it over.", c.addon),
				"Take cni out of claim.")
		}
	}
	if setup := parts.VIPOf(&file.Cluster); setup != nil && endpointIsForeign(now, setup) {
		file.ControlPlane.VIP, file.ControlPlane.VIPAddress = spec.VIPNone, netip.Addr{}
	}
	return &file, notes, nil
}

// endpointIsForeign is true when the cluster had its endpoint before Slipway held it. In doubt Slipway starts no second holder of the address.
func endpointIsForeign(now state.Cluster, setup *vip.Setup) bool {
	if now.ControlPlane().Any(func(h *state.Host) bool {
		return slices.Contains(now.Ledgers[h.Name], setup.Manifest(setup.StaticPods))
	}) {
		return false
	}
	live := now.Outline.Endpoint
	return live.Host != "" && now.Hosts.At(live.Address()) == nil
}
