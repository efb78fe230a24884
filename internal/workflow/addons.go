package workflow

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/chart"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// installAddons adds what runs in the cluster. Each part starts once what it needs is ready, as a pod that starts too early
// sits out retries. Only the nodes that run workloads hold it up, so it goes on while the control plane grows.
func installAddons(now state.Cluster, want desired.Cluster, keep ...*unstructured.Unstructured) op.Phase {
	if want.IsLimited() {
		return awaitSelectedNodes(now, want)
	}
	inventory := addon.Inventory{Addons: want.AllAddons(), Claimed: append(userItems(want), keep...)}
	return op.Seq(
		op.InCluster("Move pods off the hosts that are down", op.DeletePodsOnDownNodes{Down: want.DownNodes(now), Listed: now.Hosts.Names()}),
		op.InCluster("Remove what the add-ons no longer have", inventory),
		op.Par(op.InCluster("Record the probes' image", kube.Objects{Items: want.ProbeSettings}), startWorkloads(now, want)),
	).After(workloadNodesLabelled)
}

// awaitSelectedNodes ends a run that leaves the add-ons alone.
func awaitSelectedNodes(now state.Cluster, want desired.Cluster) op.Phase {
	ready := op.Wait(nil, "Wait for the nodes", op.NodesReady{Hosts: want.Selected})
	return op.Seq(connectWindows(now, want), ready).After(workloadNodesLabelled, otherNodesLabelled)
}

func startWorkloads(now state.Cluster, want desired.Cluster) op.Phase {
	removeWorkers := removeHosts(want, want.Departures(now).Live(spec.RoleWorker))
	// With 'cni: none', the pod network is in the user's manifests, or runs already, or comes later by other means.
	networkInManifests := want.PodNetwork.Name == "" && slices.ContainsFunc(want.Objects, looksLikeNetwork)
	if want.PodNetwork.Name == "" && !networkInManifests && !now.AnyNodeReady() {
		return removeWorkers
	}
	workloadNodes := want.Selected.Where(func(h *state.Host) bool { return want.Node(h).RunsWorkloads })
	nodes := op.Seq(
		op.Par(op.Seq(installAddon(now, want, want.PodNetwork).Reaches(podNetworkStarted), removeOldTunnels(want)), awaitKubeProxy(now, want)),
		op.Wait(nil, "Wait for the nodes that run workloads", op.NodesReady{Hosts: workloadNodes}),
		// Only now have their pods somewhere to go.
		removeWorkers,
	)
	everyNode := op.Seq(
		connectWindows(now, want).After(podNetworkStarted, otherNodesLabelled),
		op.Wait(nil, "Wait for every node", op.NodesReady{Hosts: want.Selected}).After(workloadNodesReady, otherNodesLabelled),
	)
	return op.Seq(
		op.If(networkInManifests, applyManifests(want)),
		op.Par(nodes.Reaches(workloadNodesReady), startOnPodNetwork(now, want, !networkInManifests), everyNode),
		awaitWorkloads(now, want),
	)
}

// startOnPodNetwork is DNS and the other add-ons, then the charts, then the manifests that need any of those.
func startOnPodNetwork(now state.Cluster, want desired.Cluster, withManifests bool) op.Phase {
	servers := addon.Stage{Items: []*unstructured.Unstructured{systemWorkload("Deployment", "coredns")}}
	dns := op.Seq(
		op.InCluster("Forward DNS zones", op.ForwardDNS{Zones: want.DNS.Forward}),
		op.InCluster("Start DNS", op.SpreadDNS{NodesJoin: len(newHosts(want)) > 0, OneNode: len(want.Nodes) == 1}).
			Until(op.StageReady{Stage: servers, Excused: excused(now, want)}),
	)
	addons := op.Seq(
		op.Par(
			dns.After(workloadNodesReady),
			op.AllAtOnce(want.OnTop, func(part addon.Addon) op.Phase { return installAddon(now, want, part, workloadNodesReady) }),
		),
		op.OneByOne(want.Releases, func(release chart.Release) op.Phase {
			return op.InCluster("Install the chart "+release.Name, chart.Install{Release: release, Wait: want.Wait}).
				Until(op.StageReady{Stage: addon.Stage{Made: release.Workloads}, Excused: excusedEarly(now, want), Steady: true})
		}),
	)
	manifests := op.If(withManifests, applyManifests(want))
	needsAddons := func(object manifest.Object) bool { return needsAddons(want, object) }
	if len(want.Charts)+len(want.Addons) > 0 || want.HasWindows() || slices.ContainsFunc(want.Objects, needsAddons) {
		return op.Seq(addons, manifests)
	}
	return op.Par(addons, manifests.After(workloadNodesReady))
}

// installAddon has the stages follow some milestones. In a new cluster, those that start no pod need not.
func installAddon(now state.Cluster, want desired.Cluster, part addon.Addon, after ...op.Milestone) op.Phase {
	return op.OneByOne(part.Stages, func(stage addon.Stage) op.Phase {
		if stage.Early && !now.Exists() {
			return applyStage(stage, excusedEarly(now, want))
		}
		return applyStage(stage, excusedEarly(now, want)).After(after...)
	})
}

func applyStage(stage addon.Stage, excused op.Excused) op.Phase {
	task := stage.Task
	if task == nil {
		task = kube.Objects{Items: stage.Items}
	}
	return op.InCluster(stage.Title, task).Until(op.StageReady{Stage: stage, Excused: excused})
}

// excusedEarly leaves the pods of the hosts by which the control plane grows to the last wait.
func excusedEarly(now state.Cluster, want desired.Cluster) op.Excused {
	return excused(now, want, joiningControlPlane(now, want).Where(func(h *state.Host) bool { return !want.Node(h).RunsWorkloads })...)
}

// excused are the pods on some more hosts, and those that need a node which the run leaves down or removes.
func excused(now state.Cluster, want desired.Cluster, more ...*state.Host) op.Excused {
	departures, down := want.Departures(now), want.DownNodes(now)
	hosts := slices.Concat(more, now.Hosts.Where((*state.Host).InMaintenance), departures.Live(spec.RoleWorker).Hosts())
	volumes := slices.Concat(now.VolumesOnlyOn(departures.Hosts().Names()), claimsOnDownNodes(now, want))
	return op.Excused{Down: down, Nodes: hosts.Names(), Volumes: volumes}
}

func claimsOnDownNodes(now state.Cluster, want desired.Cluster) []state.Volume {
	return slicesx.Filter(now.VolumesOnlyOn(want.DownNodes(now).Names), func(volume state.Volume) bool { return volume.Claim != "" })
}

// removeOldTunnels removes from the members what the pod network's earlier settings have left.
func removeOldTunnels(want desired.Cluster) op.Phase {
	network := parts.Networks[want.Network.CNI]
	if network == nil || network.Tidy == nil {
		return op.Phase{}
	}
	return op.AllAtOnce(members(want), func(h *state.Host) op.Phase {
		job := network.Tidy(want.Cluster, want.Node(h))
		return op.If(len(job.Changes) > 0, op.OnHost(h, "Remove the old tunnel", job))
	})
}

func systemWorkload(kind, name string) *unstructured.Unstructured {
	return addon.Named("apps/v1", kind, metav1.NamespaceSystem, name)
}

// awaitKubeProxy keeps a new cluster's pods from starting before a Service's address leads anywhere. Those that ask the API would crash.
func awaitKubeProxy(now state.Cluster, want desired.Cluster) op.Phase {
	stage := addon.Stage{Title: "Wait for kube-proxy", Made: op.IfPresent(systemWorkload("DaemonSet", "kube-proxy"))}
	return op.If(!now.Exists() && now.Outline.HasProxy, applyStage(stage, excusedEarly(now, want)))
}

// awaitWorkloads ends once the nodes that are up run what the file says.
func awaitWorkloads(now state.Cluster, want desired.Cluster) op.Phase {
	var own []*unstructured.Unstructured
	for _, part := range want.AllAddons() {
		for _, stage := range part.Stages {
			own = append(own, stage.Items...)
		}
	}
	everything := slices.Concat(userItems(want), own)
	if proxy := systemWorkload("DaemonSet", "kube-proxy"); now.Outline.HasProxy {
		if own = append(own, proxy); len(drifted(want)) > 0 {
			everything = append(everything, proxy)
		}
	}
	return op.Seq(
		op.InCluster("Roll the DaemonSets past the hosts that are down", kube.Rollouts{Items: own, Down: want.DownNodes(now), Wait: want.Wait}),
		op.Wait(nil, "Wait for the workloads", op.WorkloadsReady{Items: everything, Excused: excused(now, want)}),
	)
}
