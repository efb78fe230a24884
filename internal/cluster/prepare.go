package cluster

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/verify"
)

// prepareAll does to every host what disturbs no workload, and to those that are no members all that comes before a join.
func (g *build) prepareAll(after ...*plan.Step) progress {
	// A host that joins needs the others' firewalls open too.
	var opened []*plan.Step
	for _, m := range g.site.machines {
		if name := m.facts.Firewall.Name; name != "" && (slices.Contains(g.chosen, m) || len(g.hosts(spec.RoleWorker, false)) > 0) {
			opened = append(opened, g.onHost(m, "Open "+name+" to the cluster", linux.Firewall{Cluster: g.cluster, Node: g.nodeOf(m)}, after...))
		}
	}
	latest := progress{}
	for _, m := range g.chosen {
		latest[m] = append(g.prepare(m, after), opened...)
	}
	return latest
}

func (g *build) imagesOf(n model.Node) []artifact.Image {
	images := append(g.installer.Images(n), linux.PauseImage, verify.Image)
	for _, part := range append([]addon.Addon{g.network}, g.addons...) {
		images = append(images, part.NodeImages...)
		if n.RunsWorkloads {
			images = append(images, part.WorkloadImages...)
		}
	}
	if provider := g.site.vip(); provider != nil && n.IsControlPlane() {
		images = append(images, provider.Images...)
	}
	return g.picker.Images(n.Facts.Platform(), images...)
}

func (g *build) runtimeOf(m *machine) node.Service {
	return linux.Containerd(g.cluster, g.nodeOf(m), g.picker)
}

func (g *build) kubeletOf(m *machine) node.Service {
	service, err := g.installer.Service(g.nodeOf(m))
	g.errs = append(g.errs, err)
	return service
}

// runtimeWaits and kubeletWaits are true where a service is changed only in the host's turn. One that does not run has nothing to disturb.
func runtimeWaits(m *machine) bool { return m.isMember() && m.facts.Containerd.Active }

func (g *build) kubeletWaits(m *machine) bool {
	return m.isMember() && (m.facts.Kubelet.Active || kubeletVersion(g.live[m.Name]) != g.cluster.Version)
}

func (g *build) prepare(m *machine, after []*plan.Step) []*plan.Step {
	n := g.nodeOf(m)
	last := g.onHost(m, "Set up the kernel", linux.NewKernel(g.cluster.Modules), after...)
	if n.Facts.ManagedByNM {
		last = g.onHost(m, "Keep NetworkManager off the pod network", linux.NetworkManager(), last)
	}
	last = g.onHost(m, "Turn swap off", linux.Swap{SharedKernel: n.Facts.SharedKernel}, last)
	if !runtimeWaits(m) {
		last = g.onHost(m, "Install containerd", g.runtimeOf(m), last)
	}
	loaded := g.onHost(m, "Load images", linux.Images{Source: g.picker.Source, Images: g.imagesOf(n)}, last)
	last = g.onHost(m, "Install tools", slices.Concat(linux.RuntimeTools(g.cluster, n, g.picker), g.installer.Tools(n)), last)
	if !g.kubeletWaits(m) {
		last = g.onHost(m, "Install the kubelet", g.kubeletOf(m), last)
	}
	if m.isMember() {
		last = g.onHost(m, "Stage the new programs", node.Staging(g.runtimeOf(m).With(g.kubeletOf(m).Files)), last)
		last.When = func() bool { return g.turns[m].upgrades() }
	}
	return []*plan.Step{loaded, last}
}

// tidy schedules snapshots, and removes the files of what has left the cluster file.
func (g *build) tidy(m *machine, after []*plan.Step) {
	leftovers := node.Leftovers{Under: append([]string{linux.Mirrors}, etcd.ScheduleFiles...), Keep: linux.RuntimeTools(g.cluster, g.nodeOf(m), g.picker).With(g.vipFiles(m))}
	for _, provider := range vipProviders {
		if provider != nil {
			leftovers.Under = append(leftovers.Under, provider.Folder+"/", provider.Manifest(g.site.distribution.Layout().StaticPods))
		}
	}
	if m.isControlPlane() && g.cluster.Snapshots.Keep > 0 {
		schedule := etcd.Schedule(g.cluster.Snapshots)
		g.onHost(m, "Schedule snapshots of etcd", schedule, after...)
		leftovers.Keep = leftovers.Keep.With(schedule.Files)
	}
	if m.held.State != distro.Blank {
		g.onHost(m, "Remove what the file no longer has", leftovers, after...)
	}
}
