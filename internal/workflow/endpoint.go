package workflow

import (
	"maps"
	"slices"

	"github.com/slipway-k8s/slipway/internal/desired"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/vip"
)

const holdVIPTitle = "Stand ready to hold the VIP"

// markNode comes before a host's VIP. Until its Node is marked as Slipway's, no run would take that from it once it has left the file.
func markNode(want desired.Cluster, h *state.Host) op.Phase {
	return op.OnNode(h, "Label and taint the node", op.LabelsAndTaints{want.Node(h)})
}

// holdVIP is for a control-plane host that has just joined.
func holdVIP(want desired.Cluster, h *state.Host) op.Phase {
	return op.If(want.VIP != nil, op.OnHost(h, holdVIPTitle, want.Software(h).VIP))
}

// updateEndpoint gives the members the file's VIP and names.
func updateEndpoint(now state.Cluster, want desired.Cluster) op.Phase {
	hosts := memberControlPlane(want)
	// The VIP's holder comes after the others, so that the address moves only once.
	holderLast := hosts.First(func(h *state.Host) bool { return !h.Holds(want.ControlPlane.VIPAddress) })
	// A host with no pod may be missing from the others' peers, as after a removal that was given up. It would not hear the holder.
	ordered := holderLast.First(func(h *state.Host) bool { return !slices.Contains(now.WithoutVIPPod, h.Name) })
	return op.Seq(
		releaseDepartingVIPs(now, want),
		retireVIPProviders(want, hosts).After(earlierWorkOn(hosts...)...),
		op.OneByOne(ordered, func(h *state.Host) op.Phase {
			names := op.OnHost(h, "Give the API's certificate its names", want.Software(h).ServingNames)
			return op.Seq(names, updateVIP(now, want, h)).After(earlierWorkOn(h)...)
		}),
	)
}

// releaseDepartingVIPs comes before those that stay stop speaking to them, as they would then take the VIP too.
func releaseDepartingVIPs(now state.Cluster, want desired.Cluster) op.Phase {
	if want.VIP == nil {
		return op.Phase{}
	}
	return op.OneByOne(want.Departures(now).Live(spec.RoleControlPlane).Hosts(), func(h *state.Host) op.Phase {
		return op.OnHost(h, "Hand the VIP over", want.VIP.HandOver()).With(op.ReleasesVIP)
	})
}

// retireVIPProviders comes before any new holder starts, as two programs would take the address from each other.
func retireVIPProviders(want desired.Cluster, hosts state.Hosts) op.Phase {
	return op.OneByOne(slices.Sorted(maps.Keys(parts.VIPProviders)), func(name spec.VIPProvider) op.Phase {
		if want.VIP == nil || name == want.ControlPlane.VIP {
			return op.Phase{}
		}
		other := *want.VIP
		other.Provider = parts.VIPProviders[name]
		return op.OneByOne(hosts, func(h *state.Host) op.Phase { return op.OnHost(h, "Stop "+other.Name, vip.Retire{Setup: other}) })
	})
}

// updateVIP also waits for the pod, so that only one host at a time is without it.
func updateVIP(now state.Cluster, want desired.Cluster, h *state.Host) op.Phase {
	if want.VIP == nil {
		return op.Phase{}
	}
	software := want.Software(h)
	write := op.OnHost(h, holdVIPTitle, software.VIP)
	// A lone host has nobody to hold the address meanwhile.
	if len(now.ControlPlane()) == 1 {
		write = op.Run(h, holdVIPTitle, op.ReplaceVIP{Files: software.VIP, Provider: want.VIP.Provider, Seat: software.Seat})
	}
	runs := op.Wait(h, "Wait for "+want.VIP.Name, op.VIPPodRuns{Provider: want.VIP.Provider, Seat: &software.Seat})
	unmarked := now.Node(h.Name) == nil || now.Node(h.Name).Annotations[state.SSHAnnotation] == ""
	return op.Seq(op.If(unmarked, markNode(want, h)), write.With(op.RestartsVIP), runs.OnlyWith(op.Trigger{Effects: op.RestartsVIP}))
}
