package workflow

import (
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/verify"
)

// Prepare does to a blank host all that comes before a join. The pool's agent runs it by itself.
func Prepare(now state.Cluster, want desired.Cluster) (op.Graph, error) {
	return op.Graph{Phase: prepareHosts(now, want), Now: now, Want: want}, nil
}

// prepareHosts does to every host what disturbs no workload, and to those that are no members all that comes before a join.
func prepareHosts(now state.Cluster, want desired.Cluster) op.Phase {
	phases := []op.Phase{openFirewalls(now, want).Reaches(hostsMayChange)}
	var ahead state.Hosts
	for _, wave := range waves(now, want) {
		for _, h := range wave {
			phase := prepareHost(now, want, h, slicesx.Map(ahead, workOn))
			if isPlain(want, h) {
				phase = phase.Independent()
			}
			phases = append(phases, phase.Reaches(workOn(h)))
		}
		ahead = wave
	}
	return op.Par(phases...)
}

// isPlain is true for a blank host on which no step of prepareHost changes what another has to do, which saves a second look at each.
func isPlain(want desired.Cluster, h *state.Host) bool {
	return h.IsBlank() && h.IsLinux() && len(h.Facts.KubernetesPackages) == 0 && want.SystemOf(h.Host).IsZero()
}

// waves is the order in which hosts get their programs and images. All share this machine's uplink, so in a new cluster
// the first host has it first and then starts while others load. Next are the first workers, which the add-ons wait for.
func waves(now state.Cluster, want desired.Cluster) []state.Hosts {
	first := initHost(now, want)
	if first == nil {
		return []state.Hosts{want.Selected}
	}
	workers := want.Selected.Where((*state.Host).IsWorker).Where((*state.Host).IsLinux)
	workers = workers[:min(3, len(workers))]
	all := []state.Hosts{{first}, workers, want.Selected.Without(first).Without(workers...)}
	return slicesx.Filter(all, func(wave state.Hosts) bool { return len(wave) > 0 })
}

// prepareHost sends nothing large before the hosts that are ahead have all that they need.
func prepareHost(now state.Cluster, want desired.Cluster, h *state.Host, ahead []op.Milestone) op.Phase {
	system := want.SystemOf(h.Host)
	packages := op.If(len(system.Packages) > 0, op.OnHost(h, "Install packages", linux.Packages{Family: h.Facts.Release.Family(), Names: system.Packages}))
	switch {
	case h.Membership.Adopted:
		return op.Seq(packages, op.OnHost(h, "Write your files and sysctls", linux.System(system)), installOnAdopted(now, want, h))
	case h.IsWindows():
		return op.Seq(packages, prepareWindows(want, h), install(now, want, h))
	}
	return op.Seq(packages, prepareLinux(want, h), setSwap(want, h).After(ahead...), install(now, want, h))
}

func prepareLinux(want desired.Cluster, h *state.Host) op.Phase {
	system := want.SystemOf(h.Host)
	limits := linux.Limits{UserSet: slices.AppendSeq(slices.Clone(h.Facts.SetAtBoot), maps.Keys(system.Sysctls))}
	return op.Seq(
		op.OnHost(h, "Install the kernel's modules", linux.ExtraModules(h.Facts)),
		op.OnHost(h, "Set up the kernel", linux.NewKernel(want.Modules, h.Facts)),
		op.If(!h.Facts.SharedKernel, op.OnHost(h, "Raise the inotify limits", limits)),
		op.If(want.SetsShutdown(want.Node(h)), op.OnHost(h, "Let pods stop before a shutdown", linux.ShutdownDelay{})),
		// Some sysctls come with those modules.
		op.OnHost(h, "Write your files and sysctls", linux.System(system)),
		mountDataFolder(want, h),
		op.If(!h.IsMember(), op.OnHost(h, "Remove packages", linux.Displace(h.Facts, true))),
		op.If(h.Facts.ManagedByNM, op.OnHost(h, "Keep NetworkManager off the pod network", linux.NetworkManager())),
	)
}

func mountDataFolder(want desired.Cluster, h *state.Host) op.Phase {
	folder, software := want.SystemOf(h.Host).DataFolder, want.Software(h)
	if folder == "" {
		return op.Phase{}
	}
	users := []string{software.Service.Unit}
	if software.Runtime != nil {
		users = slices.Insert(users, 0, software.Runtime.Unit)
	}
	return op.OneByOne(want.Layout.DataFolders, func(name string) op.Phase {
		return op.OnHost(h, "Put "+name+"'s data in "+folder, linux.DataMount(folder, name, users, h.Facts.HoldsData))
	})
}

func setSwap(want desired.Cluster, h *state.Host) op.Phase {
	swap := linux.Swap{SharedKernel: h.Facts.SharedKernel, Keep: want.KeepsSwap(want.Node(h))}
	if swap.Keep {
		return op.OnHost(h, "Turn swap back on", swap)
	}
	return op.OnHost(h, "Turn swap off", swap)
}

// install gives a host its programs and images.
func install(now state.Cluster, want desired.Cluster, h *state.Host) op.Phase {
	software := want.Software(h)
	var runtime op.Phase
	programs := software.Service.Files
	if software.Runtime != nil {
		runtime, programs = op.If(!defersRuntime(want, h), op.OnHost(h, "Install containerd", *software.Runtime)), software.Runtime.With(programs)
	}
	return op.Seq(runtime, op.Par(
		op.OnHost(h, "Load images", software.Load(imagesOf(want, h, true))),
		op.Seq(
			op.OnHost(h, "Install tools", software.RuntimeTools.With(software.Tools)),
			op.If(!defersKubelet(now, want, h), op.OnHost(h, "Install "+software.ServiceName, software.Service)),
			op.If(h.IsMember(), stage(h, programs).OnlyWith(op.Trigger{Effects: op.RestartsNode, Upgrade: true})),
		),
	))
}

func stage(h *state.Host, programs node.Files) op.Phase {
	return op.OnHost(h, "Stage the new programs", node.Staging(programs))
}

// installOnAdopted is install for a host whose kernel settings and runtime stay the user's.
func installOnAdopted(now state.Cluster, want desired.Cluster, h *state.Host) op.Phase {
	software, upgrades := want.Software(h), !keepsOwnKubelet(now, want, h)
	tools := software.OwnTools
	if upgrades {
		tools = software.Tools
	}
	return op.Seq(
		op.OnHost(h, "Install tools", tools),
		op.If(h.Adopting, op.OnHost(h, "Adopt", h.Membership.Record.Adoption())),
		op.Par(op.OnHost(h, "Load images", software.Load(imagesOf(want, h, upgrades))), op.If(upgrades, stage(h, software.Service.Files))),
	)
}

// imagesOf has those of Kubernetes itself only with core.
func imagesOf(want desired.Cluster, h *state.Host, core bool) []artifact.Image {
	names, runsWorkloads := []artifact.ImageName{verify.Image}, want.Node(h).RunsWorkloads
	if h.IsWindows() {
		names[0] = verify.WindowsImage
	}
	if core {
		names = append(names, want.Software(h).Images...)
	}
	for _, part := range want.AllAddons() {
		if h.IsWindows() {
			names = append(names, part.WindowsImages...)
		} else {
			names = append(names, part.NodeImages...)
		}
		if runsWorkloads {
			names = append(names, part.WorkloadImages...)
		}
	}
	if want.VIP != nil && h.IsControlPlane() {
		names = append(names, want.VIP.Image)
	}
	images := want.Picker.Images(h.Facts.Platform(), names...)
	// A DaemonSet of the user's may run on any node.
	if runsWorkloads || h.IsWindows() || slices.ContainsFunc(want.Objects, func(o manifest.Object) bool { return o.GetKind() == "DaemonSet" }) {
		images = append(images, want.Picker.Workloads(h.Facts.Platform())...)
	}
	slices.SortStableFunc(images, func(a, b artifact.Image) int { return strings.Compare(a.Reference, b.Reference) })
	return slices.CompactFunc(images, func(a, b artifact.Image) bool { return a.Reference == b.Reference })
}
