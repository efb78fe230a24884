package workflow

import (
	"net/netip"
	"slices"

	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/kube"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// backUpBeforeUpgrade takes none for an upgrade that is resumed, as the state is then of neither version.
func backUpBeforeUpgrade(now state.Cluster, want desired.Cluster) op.Phase {
	backup := op.Run(nil, "Back up before the upgrade", op.Backup{File: want.File, Path: want.BackupPath, From: now.ControlPlane()})
	return op.If(isUpgrade(now, want) && !upgradeHasBegun(now, want), backup.After(earlierWorkOn(want.Selected...)...))
}

// upgradeHasBegun reports whether the control plane is between two versions.
func upgradeHasBegun(now state.Cluster, want desired.Cluster) bool {
	// The stored settings and etcd get the new version before any API server does. A host's mark alone may be from another change.
	versions := append(now.Versions(), now.StoredVersion.OrZero())
	for _, h := range now.ControlPlane() {
		if h.Membership.Record.Changing {
			versions = append(versions, want.Distribution.Outline(h.Membership.Record.Settings).Version)
		}
	}
	return len(slices.Compact(slices.DeleteFunc(versions, spec.Version.IsZero))) > 1
}

func updateOf(want desired.Cluster, h *state.Host, first bool) distro.Update {
	return want.Installer.Update(want.Node(h), h.Membership, first, want.Wait)
}

// storeConfig puts the file's settings where the hosts that join or change next find them.
func storeConfig(want desired.Cluster) op.Phase {
	hosts := drifted(want)
	if len(hosts) == 0 {
		return op.Phase{}
	}
	h := hosts[0]
	return op.Seq(
		op.If(want.Drift(h).Endpoint, op.Wait(nil, "Wait for the endpoint", op.EndpointReady{Endpoint: want.ControlPlane.Endpoint})),
		op.Run(h, "Store the cluster's settings", op.ClusterTask{Task: updateOf(want, h, false).StoreConfig}),
	).After(earlierWorkOn(memberControlPlane(want)...)...)
}

// updateControlPlane takes the hosts one at a time: first the control plane of each, then the kubelet and runtime of each.
func updateControlPlane(now state.Cluster, want desired.Cluster) op.Phase {
	nodes := op.OneByOne(memberControlPlane(want), func(h *state.Host) op.Phase { return updateNode(now, want, h) })
	phase := op.Seq(reconfigureControlPlane(now, want), op.If(!want.Traits.EmbeddedControlPlane, nodes))
	// Waiting for this means waiting for the control plane to grow too, which only new settings are worth.
	if len(drifted(want)) > 0 || len(newControlPlane(want)) == 0 {
		return phase.Reaches(controlPlaneUpdated)
	}
	return phase
}

// reconfigureControlPlane takes the hosts to the stored settings.
func reconfigureControlPlane(now state.Cluster, want desired.Cluster) op.Phase {
	hosts, begun := drifted(want), now.ControlPlane().Any(func(h *state.Host) bool { return !want.Drift(h).Any })
	// kube-proxy must not be newer than any API server.
	leavesOld := now.ControlPlane().Without(hosts...).Any(func(h *state.Host) bool { return h.Membership.Version != want.Version })
	return op.OneByOne(hosts, func(h *state.Host) op.Phase {
		update, last := updateOf(want, h, h == hosts[0] && !begun), h == hosts[len(hosts)-1] && !leavesOld
		return next(h, op.Seq(
			op.If(want.Drift(h).Restarts, op.OnHost(h, "Update the control plane", update.Reconfigure).With(op.StopsControlPlane)),
			// Before the record, so that a run that stops here is resumed.
			op.If(last && update.UpgradeProxy != nil, op.Run(h, "Upgrade kube-proxy", op.ClusterTask{Task: update.UpgradeProxy})),
			op.OnHost(h, "Record the settings", update.RecordConfig),
		))
	})
}

// updateEmbeddedControlPlane is for servers whose settings come with their service. Another joins only those that have its own.
func updateEmbeddedControlPlane(now state.Cluster, want desired.Cluster) op.Phase {
	if !want.Traits.EmbeddedControlPlane {
		return op.Phase{}
	}
	return op.OneByOne(memberControlPlane(want), func(h *state.Host) op.Phase { return updateNode(now, want, h) })
}

func updateWorkers(now state.Cluster, want desired.Cluster) op.Phase {
	workers := members(want).Where((*state.Host).IsWorker)
	return op.InBatches(workers, want.BatchSize(), func(h *state.Host) op.Phase { return updateNode(now, want, h) })
}

// updateNode restarts what has changed on a member.
func updateNode(now state.Cluster, want desired.Cluster, h *state.Host) op.Phase {
	software, restart := want.Software(h), controlPlaneOf(h)|op.StopsPodsOnUpgrade
	kubelet := op.Operation{
		Host: h, Title: "Update " + software.ServiceName, Task: op.HostTask{Task: software.Service},
		Effects: restart | op.RestartsKubelet, KubeletVersion: want.Version,
	}
	fetch := op.OnHost(h, "Fetch the kubelet's settings", software.FetchKubeletConfig)
	// An adopted host's upgrade may bring a kubelet where Slipway had none.
	takeover := h.Membership.Adopted && !keepsOwnKubelet(now, want, h)
	if takeover {
		kubelet.Effects |= op.StopsPods
	} else {
		fetch = fetch.OnlyWith(op.Trigger{Effects: op.RestartsKubelet, Action: plan.Update})
	}
	var runtime op.Phase
	if defersRuntime(want, h) {
		runtime = op.OnHost(h, "Update containerd", *software.Runtime).With(restart | op.RestartsRuntime)
	}
	approve := approveKubelets(want, h, state.Hosts{h}, true)
	if !now.IsCordonedBySlipway(h.Name) {
		approve = approve.OnlyWith(op.Trigger{Effects: op.RestartsNode})
	}
	return next(h, op.Together(h,
		op.OnHost(h, "Follow the endpoint", software.FollowEndpoint).With(op.RestartsKubelet),
		fetch,
		runtime,
		// Removing a package stops its kubelet.
		op.If(defersKubelet(now, want, h), op.Seq(op.OnHost(h, "Remove packages", software.RemovePackages).Independent(), op.Do(kubelet))),
		approve,
		op.If(now.IsCordonedBySlipway(h.Name), op.HealthGate(h)),
	))
}

// approveKubelets is nothing where the kubelets sign their own certificates. on may be nil.
func approveKubelets(want desired.Cluster, on *state.Host, hosts state.Hosts, starting bool) op.Phase {
	if !want.SignedKubelets {
		return op.Phase{}
	}
	task := kube.Serving{Nodes: map[string]netip.Addr{}, Starting: starting, Wait: want.Wait}
	for _, h := range hosts {
		task.Nodes[h.Name] = h.Address
	}
	return op.OnNode(on, "Approve the kubelets' certificates", task)
}
