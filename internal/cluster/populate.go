package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/chart"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/verify"
)

// populate adds what runs in the cluster. Each part starts once what it needs is ready, as a pod that starts too early
// sits out retries. Only the nodes that run workloads hold it up, so it goes on while the control plane grows.
func (g *build) populate(joined progress) {
	g.hurryAll(joined)
	last, others := g.mark(joined, true), g.mark(joined, false)
	joining := slices.ContainsFunc(g.chosen, func(m *machine) bool { return !m.isMember() })
	// Until then no log can be read, and so no failure explained.
	last = cmp.Or(g.signKubelets(g.chosen, joining, last, others), last)
	if len(g.request.Limit) > 0 {
		g.awaitNodes("Wait for the nodes", g.chosenNodes(), g.connectWindows(last, others)...)
		return
	}
	last = g.inCluster("Move pods off the hosts that are down", downNodePods{func() []string { return g.down }, namesOf(g.site.machines)}, nil, last)
	kept := g.restoreWithoutEnforcer()
	inventory := addon.Inventory{Addons: append([]addon.Addon{g.network}, g.addons...), Claimed: append(g.userItems(), kept...)}
	last = g.inCluster("Remove what the add-ons no longer have", inventory, nil, last)
	settings, err := kube.FromTyped(g.probeSettings())
	g.errs = append(g.errs, err)
	g.inCluster("Record the probes' image", kube.Objects{Items: settings}, nil, last)

	// With 'cni: none', the pod network is in the user's manifests, or runs already, or comes later by other means.
	userNetwork := g.network.Name == ""
	manifestsFirst := userNetwork && slices.ContainsFunc(g.request.Manifests, looksLikeNetwork)
	if manifestsFirst {
		last = g.manifests(last)
	} else if userNetwork && !g.anyNodeReady() {
		g.departAll(filter(g.departures, (*departure).isLiveWorker), last)
		return
	}
	open, network := last, g.stages(g.network, last, last)
	connected := g.connectWindows(network, others)
	last = g.awaitNodes("Wait for the nodes that run workloads", filter(g.chosenNodes(), func(n model.Node) bool { return n.RunsWorkloads }),
		append(g.tidyNetwork(network), g.awaitProxy(open))...)
	// Only now have their pods somewhere to go.
	last = g.departAll(filter(g.departures, (*departure).isLiveWorker), last)

	ready := []*plan.Step{g.inCluster("Start DNS", dnsSpread{joining, len(g.cluster.Nodes) == 1}, g.workloads(dnsServers()), last)}
	for _, part := range g.addons {
		ready = append(ready, g.stages(part, open, last))
	}
	for _, entry := range g.cluster.Charts {
		release := chart.Open(g.site.file, entry, g.picker)
		ready = []*plan.Step{g.stage(addon.Stage{Title: "Install the chart " + entry.Name, Task: chart.Install{Release: release, Wait: g.request.Wait}, Made: release.Workloads}, ready...)}
	}
	switch {
	case len(g.request.Manifests) == 0 || manifestsFirst:
	case len(g.cluster.Charts)+len(g.cluster.Addons) > 0 || g.cluster.HasWindows() || slices.ContainsFunc(g.request.Manifests, g.needsAddons):
		ready = []*plan.Step{g.manifests(ready...)}
	default:
		ready = append(ready, g.manifests(last))
	}
	g.awaitEverything(append(ready, g.awaitNodes("Wait for every node", g.chosenNodes(), append(connected, last)...)))
}

// awaitEverything ends once the nodes that are up run what the file says.
func (g *build) awaitEverything(after []*plan.Step) {
	var own []*unstructured.Unstructured
	for _, part := range append(g.addons, g.network) {
		for _, stage := range part.Stages {
			own = append(own, stage.Items...)
		}
	}
	everything := slices.Concat(g.userItems(), own)
	if proxy := systemWorkload("DaemonSet", "kube-proxy"); g.site.outline().HasProxy {
		if own = append(own, proxy); slices.ContainsFunc(g.site.controlMembers(), func(m *machine) bool { return g.installer.Compare(m.held).Any }) {
			everything = append(everything, proxy)
		}
	}
	down := func() []string { return g.down }
	rolled := g.inCluster("Roll the DaemonSets past the hosts that are down", kube.Rollouts{Items: own, Down: down, Wait: g.request.Wait}, nil, after...)
	g.inCluster("Wait for the workloads", nil, func(ctx context.Context, api *kube.Reader) error {
		// With a pod excused, a DaemonSet's counts do not show whether the other nodes have their new pod.
		if err := g.workloads(everything)(ctx, api); err != nil || len(g.excused()) == 0 {
			return err
		}
		return kube.Rollouts{Items: everything, Down: down, Wait: g.request.Wait}.Await(ctx, api)
	}, rolled)
}

func (g *build) probeSettings() *corev1.ConfigMap {
	if g.cluster.HasWindows() {
		return verify.Settings(g.picker.Reference(verify.Image), g.picker.Reference(verify.WindowsImage))
	}
	return verify.Settings(g.picker.Reference(verify.Image), "")
}

// tidyNetwork removes from the members what the pod network's earlier settings have left.
func (g *build) tidyNetwork(started *plan.Step) []*plan.Step {
	steps := []*plan.Step{started}
	if network := networks[g.cluster.Network.CNI]; network != nil && network.Tidy != nil {
		for _, m := range filter(g.chosen, (*machine).isMember) {
			if job := network.Tidy(g.cluster, g.nodeOf(m)); len(job.Changes) > 0 {
				steps = append(steps, g.onHost(m, "Remove the old tunnel", job, started))
			}
		}
	}
	return steps
}

// mark is for the nodes that run workloads, or for the others. With no such node there is no step.
func (g *build) mark(joined progress, runWorkloads bool) *plan.Step {
	var nodes nodeMarks
	var after []*plan.Step
	for _, m := range g.chosen {
		if n := g.nodeOf(m); n.RunsWorkloads == runWorkloads {
			nodes, after = append(nodes, n), append(after, joined[m]...)
		}
	}
	if len(nodes) == 0 {
		return nil
	}
	kind := string(nodes[0].Role)
	if slices.ContainsFunc(nodes, model.Node.IsWindows) {
		kind = "other"
	}
	return g.inCluster("Label and taint the "+kind+" nodes", nodes, nil, after...)
}

// needsAddons is false for an object that no add-on defines, judges, serves or holds, which can start beside them.
func (g *build) needsAddons(object manifest.Object) bool {
	var needs bool
	switch typed := object.Typed.(type) {
	case nil:
		needs = true
	case *corev1.Service:
		// It could take the address that the ingress is to get.
		needs = typed.Spec.Type == corev1.ServiceTypeLoadBalancer
	case *networkingv1.Ingress:
		// It gets the default class only when it is created.
		needs = typed.Spec.IngressClassName == nil
	}
	return needs || slices.ContainsFunc(g.addons, func(part addon.Addon) bool { return part.Concerns(object.Unstructured) })
}

func looksLikeNetwork(object manifest.Object) bool {
	set, ok := object.Typed.(*appsv1.DaemonSet)
	return ok && set.Spec.Template.Spec.HostNetwork
}

func (g *build) anyNodeReady() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(g.live)), isReady)
}

// awaitProxy keeps a new cluster's pods from starting before a Service's address leads anywhere. Those that ask the API would crash.
func (g *build) awaitProxy(after *plan.Step) *plan.Step {
	if !g.founds() || g.cluster.OneService {
		return nil
	}
	proxy := systemWorkload("DaemonSet", "kube-proxy")
	return g.stage(addon.Stage{Title: "Wait for kube-proxy", Made: func(ctx context.Context, api *kube.Reader) ([]*unstructured.Unstructured, error) {
		// A patch may have turned it off.
		if err := api.Get(ctx, client.ObjectKeyFromObject(proxy), new(appsv1.DaemonSet)); err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		return []*unstructured.Unstructured{proxy}, nil
	}}, after)
}

// stages begin once the cluster is open to objects, or once it is ready for the part's pods.
func (g *build) stages(part addon.Addon, open, ready *plan.Step) *plan.Step {
	var last *plan.Step
	for _, stage := range part.Stages {
		if stage.Early && g.founds() {
			last = g.stage(stage, last, open)
		} else {
			last = g.stage(stage, last, ready)
		}
	}
	return cmp.Or(last, ready)
}

func (g *build) stage(stage addon.Stage, after ...*plan.Step) *plan.Step {
	task := stage.Task
	if task == nil {
		task = kube.Objects{Items: stage.Items}
	}
	return g.inCluster(stage.Title, task, func(ctx context.Context, api *kube.Reader) (err error) {
		var made []*unstructured.Unstructured
		if stage.Made != nil {
			err = await.Until(ctx, g.request.Wait, func(ctx context.Context) (err error) {
				made, err = stage.Made(ctx, api)
				return err
			})
		}
		if err == nil {
			err = api.AwaitWorkloads(ctx, g.request.Wait, append(made, stage.Items...), g.excused(g.latecomers()...)...)
		}
		if err != nil || stage.Ready == nil {
			return err
		}
		return await.Until(ctx, g.request.Wait, func(ctx context.Context) error { return stage.Ready(ctx, api) })
	}, after...)
}

func (g *build) workloads(items []*unstructured.Unstructured) func(context.Context, *kube.Reader) error {
	return func(ctx context.Context, api *kube.Reader) error {
		return api.AwaitWorkloads(ctx, g.request.Wait, items, g.excused()...)
	}
}

// excused says which pods need not be ready: those on some more nodes, and those that need a node which this run leaves down or removes.
func (g *build) excused(more ...string) (excuses []kube.Excuse) {
	nodes := slices.Concat(more, g.down, namesOf(filter(g.site.machines, func(m *machine) bool { return m.Maintenance })))
	for _, d := range filter(g.departures, (*departure).isLiveWorker) {
		nodes = append(nodes, d.Name)
	}
	if len(nodes) > 0 {
		excuses = append(excuses, kube.OnNodes(nodes...))
	}
	for _, volume := range g.outOfReach {
		excuses = append(excuses, kube.UsingClaim(volume.Claim))
	}
	return excuses
}

// latecomers are the hosts by which the control plane grows. Only the last wait is for their pods.
func (g *build) latecomers() []string {
	return namesOf(filter(g.hosts(spec.RoleControlPlane, false), func(m *machine) bool {
		return !g.nodeOf(m).RunsWorkloads && (!g.founds() || m != g.founder())
	}))
}

func (g *build) userItems() (items []*unstructured.Unstructured) {
	seen := map[string]bool{}
	for _, object := range g.request.Manifests {
		// One that is there twice has the same content, or validation would have refused it.
		if key := object.GetAPIVersion() + " " + manifest.Title(object.Unstructured); !seen[key] {
			seen[key] = true
			items = append(items, object.Unstructured)
		}
	}
	return items
}

func (g *build) manifests(after ...*plan.Step) *plan.Step {
	items := g.userItems()
	namespaces := g.inCluster("Create the namespaces that the manifests use and do not define", undefinedNamespaces(items), nil, after...)
	return g.inCluster("Apply the manifests", kube.Objects{Items: items, Private: true}, nil, namespaces)
}

func (g *build) awaitNodes(title string, nodes []model.Node, after ...*plan.Step) *plan.Step {
	var culprit string
	step := g.inCluster(title, nil, func(ctx context.Context, api *kube.Reader) error {
		return await.Until(ctx, g.request.Wait, func(ctx context.Context) error {
			live, err := api.Nodes(ctx)
			for _, n := range nodes {
				if ready, reason := kube.NodeReady(live[n.Name]); !ready && err == nil {
					culprit, err = n.Name, fmt.Errorf("%s is not ready: %s", n.Name, reason)
				}
			}
			return err
		})
	}, after...)
	step.Explain = func(ctx context.Context) string {
		if index := slices.IndexFunc(g.site.machines, func(m *machine) bool { return m.Name == culprit }); index >= 0 {
			return g.site.distribution.Explain(ctx, g.site.machines[index].connection.Reader)
		}
		return ""
	}
	return step
}
