package workflow

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Reset takes from the selected hosts what Slipway put there.
func Reset(now state.Cluster, want desired.Cluster) (graph op.Graph, err error) {
	graph = op.Graph{Now: now, Want: want}
	if err := CheckReset(now, want); err != nil {
		return graph, err
	}
	scope := ScopeOfReset(now, want)
	switch {
	case len(scope.Hosts) == 0:
		return graph, nil
	case scope.Everything:
		resetEverything(&graph, scope.Hosts)
	default:
		err = resetSome(&graph, scope)
	}
	graph.Note("Volumes' files and your own firewall rules stay.")
	graph.Note("The snapshots, kept backups and set-aside data under /var/lib/slipway go, as they hold the cluster's keys and Secrets.")
	return graph, err
}

// CheckReset refuses a reset on what the hosts alone show.
func CheckReset(now state.Cluster, want desired.Cluster) error {
	if err := now.RequireAdopted(); err != nil {
		return err
	}
	hasControlPlane := want.Selected.Any((*state.Host).IsControlPlane)
	if hasControlPlane && now.Outline.OutsideEtcd {
		return fmt.Errorf("%w, so it resets no control-plane host; use the tool that made the cluster", errOutsideEtcd)
	}
	findings := slicesx.Filter(now.Unreachable(want.File), func(f rules.Finding) bool {
		return want.Selected.Named(f.Hosts[0]) != nil || hasControlPlane && now.Hosts.Named(f.Hosts[0]).IsControlPlane()
	})
	for i := range findings {
		findings[i].Fix += " To go on without it, give it 'maintenance: true' in the file."
	}
	return rules.Refuse(append(findings, rules.OnIdentity(want.File, now.Memberships())...)...)
}

// ResetScope is how much of a cluster a reset takes.
type ResetScope struct {
	// Hosts are the selected ones on which Slipway has put anything.
	Hosts state.Hosts
	// Everything is true when no cluster goes on.
	Everything bool
	// APIServers are the hosts to ask about pods and volumes.
	APIServers state.Hosts
}

// ScopeOfReset needs the selected hosts' ledgers.
func ScopeOfReset(now state.Cluster, want desired.Cluster) ResetScope {
	scope := ResetScope{Hosts: want.Selected.Where(func(h *state.Host) bool { return h.HasClusterFiles() || len(now.Ledgers[h.Name]) > 0 })}
	staying := now.Hosts.Where((*state.Host).IsMember).Without(scope.Hosts...)
	meansAll := !want.IsLimited() || len(scope.Hosts) == len(now.Hosts) || !want.Selected.Any((*state.Host).IsControlPlane)
	if scope.Everything = len(staying) == 0 && meansAll; scope.Everything {
		scope.APIServers = now.ControlPlane()
	} else {
		scope.APIServers = staying.Where((*state.Host).IsControlPlane)
	}
	return scope
}

// noteWithoutAPI says what cannot be checked. That needs consent of its own, unless the hosts show
// that there is no API left to ask, as after a reset that was interrupted.
func noteWithoutAPI(graph *op.Graph) {
	if graph.Now.Hosts.Any((*state.Host).IsMember) {
		graph.Note("The API does not answer, so no node is drained and the cluster's volumes cannot be listed.")
		graph.WithoutAPI = !graph.Now.HasLostControlPlane()
	}
}

func haltAndWipe(want desired.Cluster) func(*state.Host) op.Phase {
	return func(h *state.Host) op.Phase { return op.Together(h, halt(want, h, "Stop Kubernetes"), wipe(want, h)) }
}

// resetEverything takes the workers first, so that a run that is interrupted still finds whose they are.
func resetEverything(graph *op.Graph, hosts state.Hosts) {
	now, want := graph.Now, graph.Want
	if volumes, known := now.Volumes.Get(); known {
		graph.Abandons = slicesx.Map(volumes, state.VolumeOf)
	} else {
		noteWithoutAPI(graph)
	}
	if members := now.ControlPlane(); len(members) > 0 {
		graph.Note("This destroys the cluster %s (CA %s): its keys, and etcd with every object and Secret. 'slipway backup' would keep them.",
			now.Name, members[0].Membership.CA)
	}
	graph.Phase = op.Seq(
		op.AllAtOnce(hosts.Where((*state.Host).IsWorker), haltAndWipe(want)),
		op.AllAtOnce(hosts.Where((*state.Host).IsControlPlane), haltAndWipe(want)).With(op.StopsControlPlane|op.EndsCluster),
	)
}

// resetSome takes hosts out of a cluster that goes on.
func resetSome(graph *op.Graph, scope ResetScope) error {
	now, want := graph.Now, graph.Want
	leaving := scope.Hosts.Where((*state.Host).IsControlPlane).Where((*state.Host).HasClusterFiles)
	switch apiWorks := now.APIReady.OrZero(); {
	case len(leaving) > 0 && len(scope.APIServers) == 0:
		return rules.Refuse(rules.At(want.File, rules.Error, "quorum-at-risk", "hosts",
			"Without "+strings.Join(leaving.Names(), " and ")+", the cluster would have no control plane.", "To destroy the whole cluster, name no host."))
	case len(leaving) > 0 && !apiWorks:
		return ErrNeedsAPI
	case !apiWorks:
		noteWithoutAPI(graph)
		graph.Phase = op.AllAtOnce(scope.Hosts, haltAndWipe(want))
		return nil
	}
	departures := desired.Departures(slicesx.Map(scope.Hosts, func(h *state.Host) desired.Departure {
		d := desired.Departure{Host: h}
		if member, listed := now.EtcdMembers.OrZero().At(h.Address); listed && h.RunsEtcd() {
			d.Member = &member
		}
		if node := now.Node(h.Name); node != nil && h.Owns(node) {
			d.Node, d.Alive = node, state.IsReady(node)
		}
		return d
	}))
	graph.Note("A host that stays in the file joins again with the next apply.")
	noteDepartures(graph, departures)
	graph.Phase = removeHosts(want, departures)
	return nil
}

// WipePooled is a reset of a host of the pool, for whichever pod network it has had. made is what else its bootstrap has left.
func WipePooled(now state.Cluster, want desired.Cluster, made []string) op.Graph {
	h, file := now.Hosts[0], want.File.Cluster
	if file.ControlPlane.VIPAddress = file.ControlPlane.Endpoint.Address(); file.ControlPlane.VIPAddress == h.Address {
		file.ControlPlane.VIPAddress = netip.Addr{}
	}
	// made goes first, as the static pods say where some of it is.
	data := slices.Concat(made, want.Layout.Data, h.Facts.PodNetworkState())
	for _, network := range parts.Networks {
		data = append(data, network.Data...)
	}
	return op.Graph{Now: now, Want: want, Phase: op.Together(h,
		op.OnHost(h, "Stop Kubernetes", want.Distribution.Halt(&file)),
		op.OnHost(h, wipeTitle, linux.Wipe{PodCIDR: file.Network.PodCIDR, ServiceCIDR: file.Network.ServiceCIDR, Data: data}),
	).With(op.Erases | op.Permanent)}
}
