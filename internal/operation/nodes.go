package operation

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/state"
)

// DeleteNode deletes the named Node with its pods.
type DeleteNode string

// Pending implements kube.Task.
func (d DeleteNode) Pending(context.Context, *kube.Reader) ([]plan.Change, error) {
	return always(plan.Delete, "Node "+string(d))
}

// Apply implements kube.Task.
func (d DeleteNode) Apply(ctx context.Context, api *kube.Client) error {
	return api.DeleteNode(ctx, string(d))
}

// DeleteObject deletes one that is known to exist.
type DeleteObject struct{ Object *unstructured.Unstructured }

// Pending implements kube.Task.
func (d DeleteObject) Pending(context.Context, *kube.Reader) ([]plan.Change, error) {
	return always(plan.Delete, manifest.Title(d.Object))
}

// Apply implements kube.Task.
func (d DeleteObject) Apply(ctx context.Context, api *kube.Client) error {
	return api.Remove(ctx, d.Object.DeepCopy())
}

// DeletePodsOnDownNodes has their pods made again elsewhere, as the cluster itself would after five minutes.
type DeletePodsOnDownNodes struct {
	Down kube.NodeSet
	// Listed names the file's hosts.
	Listed []string
}

// mayVacate is false for a node that someone else joined and looks after.
func (d DeletePodsOnDownNodes) mayVacate(node *corev1.Node) bool {
	own := slices.Contains(d.Listed, node.Name) || node.Annotations[state.SSHAnnotation] != ""
	return own && d.Down.Has(node.Name) && !state.IsReady(node)
}

func (d DeletePodsOnDownNodes) nodes(ctx context.Context, api *kube.Reader) ([]string, error) {
	if d.Down.IsEmpty() {
		return nil, nil
	}
	nodes, err := api.ListNodes(ctx)
	return slicesx.Filter(slices.Sorted(maps.Keys(nodes)), func(name string) bool { return d.mayVacate(nodes[name]) }), err
}

func isLeftBehind(pod *corev1.Pod) bool { return kube.Movable(pod) && pod.DeletionTimestamp == nil }

// Pending implements kube.Task.
func (d DeletePodsOnDownNodes) Pending(ctx context.Context, api *kube.Reader) (changes []plan.Change, _ error) {
	names, err := d.nodes(ctx, api)
	for _, name := range names {
		pods, err := api.PodsOn(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, pod := range pods {
			if isLeftBehind(&pod) {
				changes = append(changes, plan.Change{Action: plan.Delete, Subject: "Pod " + pod.Namespace + "/" + pod.Name + " on " + name})
			}
		}
	}
	return changes, err
}

// Apply implements kube.Task.
func (d DeletePodsOnDownNodes) Apply(ctx context.Context, api *kube.Client) error {
	names, err := d.nodes(ctx, api.Reader)
	for _, name := range names {
		err = errors.Join(err, api.DeletePods(ctx, name, isLeftBehind))
	}
	return err
}
