package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/verify"
)

// graph is the steps of one apply, in the making.
type graph struct {
	plan.Graph
	site      *Site
	cluster   *model.Cluster
	picker    *artifact.Picker
	installer distro.Installer
	request   Request
	// network is the zero Addon when the file has none.
	network addon.Addon
	addons  []addon.Addon
	tasks   map[*plan.Step]node.Task
	// errs are from describing the steps.
	errs []error
}

// build is the whole job, in order.
func (s *Site) build(ctx context.Context, cluster *model.Cluster, picker *artifact.Picker, request Request) (*graph, error) {
	installer, err := s.distribution.Installer(cluster, picker, s.secrets)
	if err != nil {
		return nil, err
	}
	g := &graph{site: s, cluster: cluster, picker: picker, installer: installer, request: request, tasks: map[*plan.Step]node.Task{}}
	if g.network, g.addons, err = describe(cluster, picker); err != nil {
		return nil, err
	}
	prepared := make([][]*plan.Step, len(cluster.Nodes))
	// A host that joins needs the others' firewalls open too.
	var opened []*plan.Step
	for i, n := range cluster.Nodes {
		if n.Facts.Firewall.Name != "" {
			opened = append(opened, g.onHost(s.machines[i], "Open "+n.Facts.Firewall.Name+" to the cluster", linux.Firewall{Cluster: cluster, Node: n}))
		}
	}
	for i := range cluster.Nodes {
		prepared[i] = append(g.prepare(i), opened...)
	}
	joined := g.enrol(prepared)
	g.inCluster("Remove the join tokens", installer.Tokens(), nil, slices.Concat(joined...)...)
	g.populate(ctx, joined)
	return g, errors.Join(g.errs...)
}

// prepare makes a host ready to join.
func (g *graph) prepare(index int) []*plan.Step {
	n, m := g.cluster.Nodes[index], g.site.machines[index]
	images := append(g.installer.Images(n), linux.PauseImage, verify.Image)
	for _, part := range append([]addon.Addon{g.network}, g.addons...) {
		images = append(images, part.NodeImages...)
		if n.RunsWorkloads {
			images = append(images, part.WorkloadImages...)
		}
	}
	if provider := vipProviders[g.cluster.ControlPlane.VIP]; provider != nil && n.IsControlPlane() {
		images = append(images, provider.Images...)
	}
	service, err := g.installer.Service(n)
	g.errs = append(g.errs, err)

	kernel := g.onHost(m, "Set up the kernel", linux.NewKernel(g.cluster.Modules))
	if n.Facts.ManagedByNM {
		kernel = g.onHost(m, "Keep NetworkManager off the pod network", linux.NetworkManager(), kernel)
	}
	swap := g.onHost(m, "Turn swap off", linux.Swap{SharedKernel: n.Facts.SharedKernel}, kernel)
	runtime := g.onHost(m, "Install containerd", linux.Containerd(g.cluster, n, g.picker), swap)
	loaded := g.onHost(m, "Load images", linux.Images{Source: g.picker.Source, Images: g.picker.Images(n.Facts.Platform(), images...)}, runtime)
	tools := g.onHost(m, "Install tools", slices.Concat(linux.RuntimeTools(g.cluster, n, g.picker), g.installer.Tools(n)), runtime)
	return []*plan.Step{loaded, g.onHost(m, "Install the kubelet", service, tools)}
}

// vipFiles is empty for a worker, and when the file has no VIP.
func (g *graph) vipFiles(n model.Node) node.Files {
	provider := vipProviders[g.cluster.ControlPlane.VIP]
	if provider == nil || !n.IsControlPlane() {
		return nil
	}
	files, err := provider.Files(g.cluster, n, g.picker, g.installer.StaticPods())
	g.errs = append(g.errs, err)
	return files
}

// enrol makes every host a member, and returns each one's last steps.
// Control-plane hosts join in turn, as etcd takes one learner at a time.
func (g *graph) enrol(prepared [][]*plan.Step) (joined [][]*plan.Step) {
	founder, open := -1, []*plan.Step(nil)
	if len(g.site.controlMembers()) == 0 {
		founder = g.founder()
		open = []*plan.Step{g.found(founder, prepared[founder])}
	} else {
		open = g.forget()
	}
	sponsor := func() (host.Reader, *kube.Client) {
		m, api := g.site.sponsored()
		return m.connection.Reader, api
	}
	var previous *plan.Step
	for i, n := range g.cluster.Nodes {
		m, last := g.site.machines[i], slices.Concat(prepared[i], open)
		if i != founder && m.held.State != distro.Member {
			if n.IsControlPlane() {
				previous = g.onHost(m, "Join the control plane", g.installer.Join(n, m.held, sponsor), append(last, previous)...)
				previous.Await = g.ownAPIWorks(m)
				last = []*plan.Step{previous}
			} else {
				last = []*plan.Step{g.onHost(m, "Join the cluster", g.installer.Join(n, m.held, sponsor), last...)}
			}
		}
		if files := g.vipFiles(n); files != nil {
			last = []*plan.Step{g.onHost(m, "Stand ready to hold the VIP", files, last...)}
		}
		joined = append(joined, last)
	}
	return joined
}

// founder is the control-plane host where a founding was cut short, else the first.
func (g *graph) founder() int {
	if index := slices.IndexFunc(g.site.machines, func(m *machine) bool { return m.isControlPlane() && m.held.Record.Founder }); index >= 0 {
		return index
	}
	return slices.IndexFunc(g.site.machines, (*machine).isControlPlane)
}

const apiPatience = 3 * time.Minute

func (g *graph) found(index int, after []*plan.Step) *plan.Step {
	n, m := g.cluster.Nodes[index], g.site.machines[index]
	step := g.onHost(m, "Create the control plane", g.installer.Found(n, m.held, g.vipFiles(n)), after...)
	step.Await = func(ctx context.Context) error { return g.site.findSponsor(ctx, apiPatience, []*machine{m}) }
	return step
}

func (g *graph) ownAPIWorks(m *machine) func(context.Context) error {
	return func(ctx context.Context) error {
		return await.Until(ctx, apiPatience, func(ctx context.Context) error {
			_, err := g.site.apiOf(ctx, m)
			return err
		})
	}
}

// forget takes out of the cluster what it remembers of hosts that were wiped, or whose join was cut short.
func (g *graph) forget() []*plan.Step {
	var all, control []model.Node
	for i, n := range g.cluster.Nodes {
		if g.site.machines[i].held.State == distro.Member {
			continue
		}
		if all = append(all, n); n.IsControlPlane() {
			control = append(control, n)
		}
	}
	var members *plan.Step
	if sponsor, _ := g.site.sponsored(); len(control) > 0 {
		members = g.onHost(sponsor, "Remove dead etcd members", g.installer.Forget(control))
	}
	return []*plan.Step{g.inCluster("Remove dead Nodes", deadNodes(all), nil, members)}
}

// onHost is where Pending gets a view that can only look.
func (g *graph) onHost(m *machine, title string, task node.Task, after ...*plan.Step) *plan.Step {
	step := g.Add(plan.Step{
		Host: m.Name, Title: title,
		Pending: func(ctx context.Context) ([]plan.Change, error) { return task.Pending(ctx, m.connection.Reader) },
		Apply:   func(ctx context.Context) error { return task.Apply(ctx, m.connection) },
	}, after...)
	if explainer, ok := task.(node.Explainer); ok {
		step.Explain = func(ctx context.Context) string { return explainer.Explain(ctx, m.connection.Reader) }
	}
	g.tasks[step] = task
	return step
}

// inCluster is onHost for the API. Either of task and wait may be nil.
func (g *graph) inCluster(title string, task kube.Task, wait func(context.Context, *kube.Reader) error, after ...*plan.Step) *plan.Step {
	step := plan.Step{Title: title}
	if task != nil {
		step.Pending = func(ctx context.Context) ([]plan.Change, error) { return task.Pending(ctx, g.site.reader()) }
		step.Apply = func(ctx context.Context) error {
			_, api := g.site.sponsored()
			return task.Apply(ctx, api)
		}
	}
	if wait != nil {
		step.Await = func(ctx context.Context) error { return wait(ctx, g.site.reader()) }
	}
	return g.Add(step, after...)
}
