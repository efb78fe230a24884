package verify

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// Sounded are the rules that Sound's traffic is for.
var Sounded = []string{"overlay-broken", "mtu-mismatch", "dns-broken"}

// Sound is doctor's part of verify. It works round whatever nodes are broken, and adds what it finds to traffic.
// views has the output of facts.PodViewScript by node. It fails only when it is interrupted, or cannot remove its pods.
func Sound(ctx context.Context, target Target, nodes []*corev1.Node, traffic *facts.Traffic) (views map[string]string, err error) {
	p := &probes{Target: target, namespace: "slipway-doctor", mark: rand.Text(), nodes: nodes}
	skipAll := func(reason string) { traffic.Skipped = append(traffic.Skipped, facts.Skipping(reason, Sounded...)) }
	if may, _ := target.API.MayProbe(ctx, p.namespace); !may {
		skipAll("this kubeconfig lacks the right to start probe pods")
		return nil, ctx.Err()
	}
	defer func() { err = errors.Join(ctx.Err(), p.remove(context.WithoutCancel(ctx))) }()
	var viewers []corev1.Pod
	if err = errors.Join(p.remove(ctx), p.chooseImage(ctx)); err == nil {
		viewers, err = p.startWherePossible(ctx, p.viewers())
	}
	// The CNI turns forwarding on for any new pod, which would change the host and hide the fault.
	if views = p.views(ctx, viewers); slices.ContainsFunc(slices.Collect(maps.Values(views)), func(view string) bool {
		return strings.Contains(view, "ip_forward:0")
	}) {
		skipAll("a pod would turn forwarding on where it is off")
		return views, nil
	}
	if err == nil {
		p.pods, err = p.startWherePossible(ctx, p.servers())
	}
	if err != nil {
		skipAll("no probe pod could be started: " + err.Error())
		return views, nil
	}
	// A node whose view did not come cannot be told to run anything.
	p.pods = slices.DeleteFunc(p.pods, func(pod corev1.Pod) bool { return views[pod.Spec.NodeName] == "" })
	if len(p.pods) < len(nodes) {
		skipAll(fmt.Sprintf("only %d of %d nodes ran a probe pod with the image %s; --image names another", len(p.pods), len(nodes), p.Image))
	}
	if err := errors.Join(p.soundPairs(ctx, traffic), p.soundDNS(ctx, traffic)); err != nil {
		skipAll(err.Error())
	}
	return views, nil
}

// viewers see each host's network, with no privilege.
func (p *probes) viewers() *appsv1.DaemonSet {
	set, labels := p.servers(), map[string]string{"app.kubernetes.io/name": "viewer"}
	set.Name, set.Spec.Selector.MatchLabels, set.Spec.Template.Labels = "viewer", labels, labels
	pod := &set.Spec.Template.Spec
	pod.HostNetwork, pod.DNSPolicy, pod.Containers[0].Command = true, corev1.DNSDefault, []string{"sleep", "600"}
	return set
}

// startWherePossible gives the pods that run, in the order of their nodes' names.
func (p *probes) startWherePossible(ctx context.Context, set *appsv1.DaemonSet) (running []corev1.Pod, err error) {
	namespace := p.ownNamespace()
	// The host's network is more than Pod Security's baseline allows.
	namespace.Labels["pod-security.kubernetes.io/enforce"] = "privileged"
	items, err := kube.FromTyped(namespace, set)
	if err == nil {
		err = kube.Objects{Items: items}.Apply(ctx, p.API)
	}
	if err != nil {
		return nil, err
	}
	expected := 0
	for _, node := range p.nodes {
		if ready, reason := kube.NodeReady(node); isLinux(node) &&
			(ready || set.Spec.Template.Spec.HostNetwork && strings.Contains(reason, "NetworkPluginNotReady")) {
			expected++
		}
	}
	// Whatever has started by then is used.
	_ = await.Until(ctx, 30*time.Second, func(ctx context.Context) error {
		var list corev1.PodList
		if err := p.API.List(ctx, &list, client.InNamespace(p.namespace), client.MatchingLabels(set.Spec.Selector.MatchLabels)); err != nil {
			return err
		}
		if running = slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return !kube.PodReady(&pod) }); len(running) < expected {
			return errors.New("not every pod runs")
		}
		return nil
	})
	slices.SortFunc(running, func(a, b corev1.Pod) int { return strings.Compare(a.Spec.NodeName, b.Spec.NodeName) })
	return running, nil
}

func (p *probes) views(ctx context.Context, pods []corev1.Pod) map[string]string {
	views := map[string]string{}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(32)
	for _, pod := range pods {
		group.Go(func() error {
			ctx, cancel := await.Within(ctx, 10*time.Second)
			defer cancel()
			if view, err := p.API.Exec(ctx, &pod, "sh", "-c", facts.PodViewScript); err == nil {
				mu.Lock()
				defer mu.Unlock()
				views[pod.Spec.NodeName] = view
			}
			return nil
		})
	}
	_ = group.Wait() // nothing in it fails
	return views
}

// soundPairs tries twice, as a server may not listen yet the first time.
func (p *probes) soundPairs(ctx context.Context, traffic *facts.Traffic) error {
	failed := func(path Path) bool { return path.Result == Failed }
	err := p.tryPairs(ctx)
	if slices.ContainsFunc(p.matrix, failed) {
		err = p.tryPairs(ctx)
	}
	for _, path := range p.matrix {
		if path.SmallOnly {
			traffic.Narrow = append(traffic.Narrow, facts.Narrow{Pair: facts.Pair{From: path.To, To: path.From}})
		} else if failed(path) {
			traffic.Overlay = append(traffic.Overlay, facts.Pair{From: path.From, To: path.To})
		}
	}
	return err
}

func (p *probes) soundDNS(ctx context.Context, traffic *facts.Traffic) error {
	// A pod's second search domain is that of all Services.
	const lookup = `for try in 1 2; do nslookup -type=a -timeout=$((limit * 2 / 3)) "kubernetes.default.$(awk '/^search/ {print $3}' /etc/resolv.conf)" | ` +
		`grep ^Name: && break; done; true`
	outputs, err := p.fromEveryPod(ctx, lookup, func(int) []string { return nil })
	for i, output := range outputs {
		if output == "" && err == nil {
			traffic.NoDNS = append(traffic.NoDNS, p.pods[i].Spec.NodeName)
		}
	}
	return err
}
