package workflow

import (
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/node"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// finishNodes is what follows a host's join or update.
func finishNodes(now state.Cluster, want desired.Cluster) op.Phase {
	runsWorkloads := func(h *state.Host) bool { return want.Node(h).RunsWorkloads }
	workloadNodes := want.Selected.Where(runsWorkloads)
	others := label(now, want, want.Selected.Without(workloadNodes...)).Reaches(otherNodesLabelled)
	if len(workloadNodes) == 0 {
		others = others.Reaches(workloadNodesLabelled)
	}
	return op.Par(
		op.InCluster("Remove the join tokens", want.Installer.Admission(nil).RemoveTokens).After(earlierWorkOn(want.Selected...)...),
		op.AllAtOnce(want.Selected.Where((*state.Host).IsLinux), func(h *state.Host) op.Phase { return tidy(now, want, h).After(earlierWorkOn(h)...) }),
		nudgeFirstPods(now, want),
		label(now, want, workloadNodes).Reaches(workloadNodesLabelled),
		others,
		approveKubelets(want, nil, want.Selected, len(newHosts(want)) > 0).After(workloadNodesLabelled, otherNodesLabelled).Reaches(workloadNodesLabelled),
	)
}

// label leaves out the control-plane hosts that join, which are labelled with that.
func label(now state.Cluster, want desired.Cluster, hosts state.Hosts) op.Phase {
	if len(hosts) == 0 {
		return op.Phase{}
	}
	kind := string(hosts[0].Role)
	if hosts.Any((*state.Host).IsWindows) {
		kind = "other"
	} else if hosts.Any((*state.Host).IsWorker) && hosts.Any((*state.Host).IsControlPlane) {
		kind = "workload"
	}
	nodes := slicesx.Map(hosts.Without(joiningControlPlane(now, want)...), want.Node)
	return op.InCluster("Label and taint the "+kind+" nodes", op.LabelsAndTaints(nodes)).After(earlierWorkOn(hosts...)...)
}

// nudgeFirstPods runs beside all else. It goes by kube-proxy's pod, which comes first.
func nudgeFirstPods(now state.Cluster, want desired.Cluster) op.Phase {
	nudge := func(title string, hosts ...*state.Host) op.Phase {
		return op.If(len(hosts) > 0, op.InCluster(title, op.NudgeFirstPods(state.Hosts(hosts).Names())).After(earlierWorkOn(hosts...)...))
	}
	// Workers join together, and control-plane hosts in turn.
	return op.If(now.Outline.HasProxy && want.Network.CNI != spec.CNINone, op.Par(
		nudge("Nudge the new workers' first pods", newHosts(want).Where((*state.Host).IsWorker).Where((*state.Host).IsLinux)...),
		op.AllAtOnce(newControlPlane(want), func(h *state.Host) op.Phase { return nudge("Nudge the first pods of "+h.Name, h) }),
	))
}

// tidy schedules snapshots, and removes the files of what has left the cluster file.
func tidy(now state.Cluster, want desired.Cluster, h *state.Host) op.Phase {
	software := want.Software(h)
	leftovers := node.Leftovers{Under: append([]string{node.Mirrors}, etcd.ScheduleFiles...), Keep: software.RuntimeTools.With(software.VIP)}
	for _, provider := range parts.VIPProviders {
		leftovers.Under = append(leftovers.Under, provider.Paths(want.Layout.StaticPods)...)
	}
	var snapshots, unpin op.Phase
	if h.RunsEtcd() && want.Snapshots.Keep > 0 {
		schedule := etcd.Schedule(want.Snapshots)
		snapshots, leftovers.Keep = op.OnHost(h, "Schedule snapshots of etcd", schedule), leftovers.Keep.With(schedule.Files)
	}
	if h.HasClusterFiles() && !keepsOwnKubelet(now, want, h) {
		unpin = op.OnHost(h, "Unpin old images", software.Unpin(imagesOf(want, h, true)))
	}
	return op.Par(snapshots, op.If(h.HasClusterFiles(), op.OnHost(h, "Remove what the file no longer has", leftovers)), unpin)
}
