package workflow

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/distro"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Restoration is a restore that may go ahead: the state and the file as they are once the old cluster has stopped.
type Restoration struct {
	Now  state.Cluster
	File *spec.File

	saved *backup.Backup
	// old are the control-plane hosts to stop, and stopped is true if they had lost their cluster before.
	old     state.Hosts
	stopped bool
	notes   []string
}

// Restore makes the file's hosts the cluster of the backup. want is resolved from the Restoration's state and file.
func (r Restoration) Restore(now state.Cluster, want desired.Cluster) (op.Graph, error) {
	graph := op.Graph{Now: now, Want: want, Notes: slices.Clone(r.notes)}
	want, keep := withoutEnforcer(want)
	addons := installAddons(now, want, keep...)
	// Only a running API can say which add-ons are the user's.
	if now.Outline.Adopted {
		addons = awaitSelectedNodes(now, want)
		graph.Note("The cluster was adopted, so its pod network and add-ons stay as the backup has them until the next apply.")
	}
	graph.Phase = op.Seq(
		op.Run(nil, "Note who has access", op.NoteGrants{Old: r.old, New: newControlPlane(want), Stopped: r.stopped}),
		op.AllAtOnce(r.old, func(h *state.Host) op.Phase {
			return halt(want, h, "Stop the old cluster").With(op.StopsControlPlane | op.EndsCluster)
		}),
		op.Par(
			prepareHosts(now, want),
			installAdoptedKubelets(now, want),
			op.Seq(r.restoreFirstHost(now, want), op.Par(growControlPlane(now, want), returnWorkers(want), joinWorkers(want), updateWorkers(now, want))),
			finishNodes(now, want),
			addons,
		),
	)
	return graph, r.checkSettings(want)
}

func (r Restoration) checkSettings(want desired.Cluster) error {
	for _, fixed := range want.Installer.Compare(distro.Membership{Version: r.saved.Version, Record: distro.Record{Settings: r.saved.Settings}}).Fixed {
		// With no node left that knows the old endpoint, it can be any.
		if fixed.Subject != "controlPlane.endpoint" || len(members(want)) > 0 {
			return want.Unsupported(fixed.Subject, fixed.Reason, "Use the values of the backup's own cluster file.")
		}
	}
	return nil
}

func (r Restoration) restoreFirstHost(now state.Cluster, want desired.Cluster) op.Phase {
	h := initHost(now, want)
	n := want.Node(h)
	applied := distro.Membership{Version: r.saved.Version, Record: want.Installer.Record(n)}
	applied.Record.Settings = r.saved.Settings
	restore := want.Installer.Restore(n, h.Membership, want.Software(h).VIP, r.saved.Keys, r.saved.Snapshot)
	update := want.Installer.Update(n, applied, false, want.Wait)
	return op.Seq(
		next(h, op.Seq(
			op.OnHost(h, "Restore the control plane", restore).With(op.StartsEtcd).Until(op.APIServerReady{Use: true}),
			op.Run(nil, "End the access that was revoked", op.RevokeGrants{Hosts: newControlPlane(want)}),
			holdVIP(want, h),
			op.Run(h, "Store the cluster's settings", op.ClusterTask{Task: update.StoreConfig}),
			op.OnHost(h, "Record the settings", update.RecordConfig),
			op.InCluster("Forget how the nodes were", op.ResetNodeStatus{Running: append(members(want).Names(), h.Name)}).Until(op.ControllersRun{}),
		)),
		releaseNames(want, want.Selected.Without(h)),
	)
}

func returnWorkers(want desired.Cluster) op.Phase {
	return op.AllAtOnce(members(want), func(h *state.Host) op.Phase {
		return next(h, op.Run(h, "Return to the cluster", op.ReturnWorker{
			Service: want.Software(h).Service, PodCIDR: want.Network.PodCIDR, Halt: want.Distribution.Halt(&want.File.Cluster),
			Join: want.Installer.Join(want.Node(h), distro.Membership{State: distro.Unfinished, Record: h.Membership.Record}),
		}))
	})
}

// installAdoptedKubelets gives the backup's kubelet to the halted hosts that an upgrade took over. As no members, they get no update.
func installAdoptedKubelets(now state.Cluster, want desired.Cluster) op.Phase {
	return op.AllAtOnce(newControlPlane(want), func(h *state.Host) op.Phase {
		// A service that is the control plane too would start with the old data, so its join brings the program.
		takenOver, software := h.Membership.Adopted && !keepsOwnKubelet(now, want, h) && !want.Traits.EmbeddedControlPlane, want.Software(h)
		return op.If(takenOver, next(h, op.Seq(
			op.OnHost(h, "Remove packages", software.RemovePackages).Independent(),
			op.OnHost(h, "Install "+software.ServiceName, software.Service),
		)))
	})
}
