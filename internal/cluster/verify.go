package cluster

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/verify"
)

// Verify sends real traffic through the cluster. Hosts need not answer on SSH, except one of the control plane.
func (s *Site) Verify(ctx context.Context, image string) (verify.Report, error) {
	if s.hosts.API() == nil {
		if err := s.useCluster(ctx); err != nil {
			return verify.Report{}, err
		}
	}
	// What an adopted cluster has from another tool need not be as the file says.
	if s.now.Outline.Adopted && s.now.Addons.Present == nil {
		var err error
		if s.now, err = s.hosts.Nodes(ctx, s.now); err == nil {
			_, err = s.observeOwnership(ctx)
		}
		if err != nil {
			return verify.Report{}, err
		}
	}
	_, api := s.hosts.APIServer()
	target := verify.Target{File: &s.file.Cluster, API: api, Image: image, RouteTo: s.routeTo}
	packaged := slices.Contains(s.hosts.Distribution.Packaged(&s.file.Cluster), distro.NetworkPolicies)
	if network := parts.Networks[s.file.Network.CNI]; network != nil {
		target.PodTraffic, target.Policies = network.Traffic(s.file.Network), network.Policies || packaged
		if !target.Policies {
			var err error
			if target.Policies, target.NoPolicies, err = s.expectPolicies(ctx, api.Reader, network.Enforcer); err != nil {
				return verify.Report{}, err
			}
		}
	}
	if len(s.routers()) > 0 {
		target.Sessions = s.sessions
	}
	return verify.Run(ctx, target)
}

// expectPolicies says whether verify must see a policy block, or why it will not. With neither, Slipway does not run the pod network.
func (s *Site) expectPolicies(ctx context.Context, api *kube.Reader, enforcer *addon.Enforcer) (enforced bool, whyNot string, err error) {
	// After a restore with such a bundle, the enforcer of the backup may run too.
	if refuses, err := api.Exists(ctx, enforcer.Refusal); refuses || err != nil {
		return false, fmt.Sprintf("the API refuses NetworkPolicies, as the bundle has no %s; make a new one and apply it", enforcer.Component), err
	}
	if running, err := api.Exists(ctx, enforcer.Workload); running || err != nil {
		return running, "", err
	}
	recorded, err := addon.Recorded(ctx, api)
	own := slicesx.Filter(recorded, func(e addon.Entry) bool { return e.Addon == string(s.file.Network.CNI) })
	if enforced = slices.ContainsFunc(own, func(e addon.Entry) bool { return e.Name == enforcer.Workload.GetName() }); enforced || len(own) == 0 {
		return enforced, "", err
	}
	return false, fmt.Sprintf("%s does not run, so no NetworkPolicy blocks anything; run apply, with a new bundle if you use one", enforcer.Component), err
}

// routeTo starts on this machine when it is on the cluster's LAN, as only traffic from outside the nodes proves that ARP works.
func (s *Site) routeTo(address string) verify.Route {
	through, _ := s.hosts.APIServer()
	connection := s.hosts.Connection(through)
	// A host that is reached at another address may be on a far network with the same numbers as ours.
	target, err := netip.ParseAddrPort(address)
	if err == nil && connection.Direct && onLocalSubnet(target.Addr()) {
		return verify.Direct
	}
	return verify.Route{From: through.Name, Dial: connection.Dial}
}

func onLocalSubnet(address netip.Addr) bool {
	own, _ := net.InterfaceAddrs() // with none, the route through a host is taken
	for _, entry := range own {
		if subnet, ok := entry.(*net.IPNet); ok && subnet.Contains(address.AsSlice()) {
			return true
		}
	}
	return false
}
