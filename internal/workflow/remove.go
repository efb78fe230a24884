package workflow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	"github.com/slipway-k8s/slipway/internal/node/windows"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// removeDeadMembers takes out of the cluster the hosts that have left the file and are dead,
// and what it remembers of hosts that were wiped, or whose join was interrupted.
func removeDeadMembers(now state.Cluster, want desired.Cluster) op.Phase {
	if !now.Exists() {
		return op.Phase{}
	}
	stale := newHosts(want).Where(func(h *state.Host) bool { return now.Node(h.Name) != nil && h.Owns(now.Node(h.Name)) })
	return op.Seq(
		op.OneByOne(newControlPlane(want), func(h *state.Host) op.Phase { return dropStrayVIP(want, h) }),
		removeHosts(want, want.Departures(now).Dead()),
		op.OneByOne(newControlPlane(want), func(h *state.Host) op.Phase { return removeStaleMember(now, h) }),
		// kubeadm refuses to join under a name in use.
		op.AllAtOnce(stale, func(h *state.Host) op.Phase { return op.OnNode(h, "Remove the dead Node", op.DeleteNode(h.Name)) }),
		releaseNames(want, want.Selected.Where(func(h *state.Host) bool { return !h.IsNode() || h.Facts.PasswordRejected })),
	)
}

// dropStrayVIP is for a host whose keepalived 'kubeadm reset' killed while it held the address.
func dropStrayVIP(want desired.Cluster, h *state.Host) op.Phase {
	address := want.ControlPlane.VIPAddress
	drop := node.Commands("delete the address "+address.String(), linux.DropAddress(address))
	return op.If(h.Holds(address) && h.Membership.ResetByHand, op.OnHost(h, "Release the VIP", drop))
}

const removeMemberTitle = "Remove the etcd member"

func removeStaleMember(now state.Cluster, h *state.Host) op.Phase {
	member, listed := now.EtcdMembers.OrZero().At(h.Address)
	// The etcd of a join that was interrupted may run.
	task := op.RemoveMember{Member: member, OnlyIfDown: h.IsBlank() || h.Membership.ResetByHand}
	return op.If(listed, op.Run(h, removeMemberTitle, task).With(op.LeavesEtcd))
}

func removeControlPlaneHosts(now state.Cluster, want desired.Cluster) op.Phase {
	return removeHosts(want, want.Departures(now).Live(spec.RoleControlPlane))
}

// removeHosts takes them out one after another.
func removeHosts(want desired.Cluster, departures desired.Departures) op.Phase {
	return op.OneByOne(departures, func(d desired.Departure) op.Phase {
		var stops, evicts op.Effects
		if d.Alive {
			stops, evicts = controlPlaneOf(d.Host), op.StopsPods
		}
		return op.Together(d.Host,
			leaveEtcd(want, d),
			op.If(d.Answers(), op.Seq(halt(want, d.Host, "Stop Kubernetes").With(stops), wipe(want, d.Host))),
			// The Node goes last, as it is how the next run would find the host.
			op.If(d.Node != nil, op.OnNode(d.Host, "Leave the cluster", op.DeleteNode(d.Name)).With(evicts|op.Erases|op.Permanent)),
		)
	})
}

func leaveEtcd(want desired.Cluster, d desired.Departure) op.Phase {
	if d.Member == nil {
		return op.Phase{}
	}
	var fence op.Phase
	if fencer, rejoins := want.Distribution.(distro.Fencer); rejoins && d.Answers() {
		fence = op.OnHost(d.Host, "Keep it from joining etcd again", fencer.Fence())
	}
	// Where the address is another host's now, nothing of the old one can be running there.
	reused := !d.Answers() && slices.ContainsFunc(want.Hosts, func(entry spec.Host) bool { return entry.Address == d.Address })
	remove := op.Run(d.Host, removeMemberTitle, op.RemoveMember{Member: *d.Member, OnlyIfDown: reused})
	return op.Seq(fence, remove.With(op.LeavesEtcd|op.Erases|op.Permanent))
}

func halt(want desired.Cluster, h *state.Host, title string) op.Phase {
	return op.OnHost(h, title, want.Distribution.Halt(&want.File.Cluster)).With(op.Permanent)
}

const wipeTitle = "Remove what Slipway put there"

// wipe is for a host that is halted.
func wipe(want desired.Cluster, h *state.Host) op.Phase {
	data := dataOf(want, h)
	if network := parts.Networks[want.Network.CNI]; network != nil {
		data = slices.Concat(data, network.Data)
	}
	if want.VIP != nil && h.IsControlPlane() {
		data = append(data, want.VIP.Hidden())
	}
	if h.IsWindows() {
		return op.Run(h, wipeTitle, op.Reconnecting{Task: windows.Wipe(data)}).With(op.Erases | op.Permanent)
	}
	// These hold the cluster's keys and Secrets, and a snapshot is of no use once the keys are gone.
	data = append(data, host.SnapshotFolder, backup.Folder, distro.AsideFolder)
	task := linux.Wipe{PodCIDR: want.Network.PodCIDR, ServiceCIDR: want.Network.ServiceCIDR, Data: data, Helpers: want.Layout.Helpers}
	return op.Seq(op.OnHost(h, "Stop the snapshots", etcd.Unschedule{}), op.OnHost(h, wipeTitle, task).With(op.Erases|op.Permanent))
}

// dataOf is what the distribution has made on a host. It goes by the host's own record, as the file may no longer have the patch that moved etcd.
func dataOf(want desired.Cluster, h *state.Host) []string {
	layout, record := want.Layout, h.Membership.Record
	withoutEtcd := slicesx.Filter(layout.Data, func(folder string) bool { return !strings.HasPrefix(layout.Database, folder+"/") })
	// An etcd on a worker is someone else's, unless it would be inside the distribution's own folder.
	if !cmp.Or(record.Role, h.Role).Roles().Has(spec.RunsEtcd) && !layout.Traits.EmbeddedControlPlane {
		return withoutEtcd
	}
	outline := want.Distribution.Outline(record.Settings)
	if outline.Database != "" {
		return slices.Concat(outline.Data, withoutEtcd)
	}
	return slices.Concat(outline.Data, layout.Data)
}

// noteDepartures adds what a confirmation must name.
func noteDepartures(graph *op.Graph, departures desired.Departures) {
	now := graph.Now
	for _, d := range departures {
		if !d.Answers() && now.Hosts.At(d.Address) == nil {
			graph.Note("%s does not answer as a host of this cluster, so it is not wiped. "+
				"If it still has the cluster's files, reinstall it before it returns.", d.Name)
		}
	}
	for _, d := range departures {
		for _, pod := range now.Pods[d.Name] {
			if kube.Lone(&pod) {
				graph.Note("The pod %s/%s on %s has no controller, so nothing will make it again.", pod.Namespace, pod.Name, d.Name)
			}
		}
	}
	if graph.Abandons = now.VolumesOnlyOn(departures.Hosts().Names()); len(graph.Abandons) > 0 {
		graph.Note("A pod that needs an abandoned volume cannot start until you delete its claim, which gives it a new and empty one.")
	}
}
