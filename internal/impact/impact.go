// Package impact says what a cluster's users will notice of a plan's changes.
package impact

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Work is what a plan does to the cluster's objects and nodes.
type Work struct {
	// Changes are to objects, each of which has its title as the subject.
	Changes []plan.Change
	Drained []string
}

// Notes are sentences. It lists pods and volumes only for a plan that could touch them.
func (w Work) Notes(ctx context.Context, api *kube.Reader) (notes []string, _ error) {
	if len(w.Drained) > 0 || len(w.changedData()) > 0 {
		pods, err := list[*corev1.Pod](ctx, api, "Pod")
		if err != nil {
			return nil, err
		}
		notes = slices.Concat(w.drainedSingletons(pods), w.staleReaders(pods))
	}
	if len(w.deletedClasses()) == 0 {
		return notes, nil
	}
	volumes, err := list[*corev1.PersistentVolume](ctx, api, "PersistentVolume")
	return append(notes, w.orphanedVolumes(volumes)...), err
}

func list[Item *corev1.Pod | *corev1.PersistentVolume](ctx context.Context, api *kube.Reader, kind string) (items []Item, _ error) {
	err := kube.Retry(ctx, func(ctx context.Context) error {
		objects, err := api.All(ctx, corev1.SchemeGroupVersion.WithKind(kind))
		items = facts.Typed[Item](objects)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list every %s, to say what the plan does to them: %w", kind, err)
	}
	return items, nil
}

func (w Work) drainedSingletons(pods []*corev1.Pod) []string {
	replicas, drained := map[string]int{}, map[string]bool{}
	for _, pod := range pods {
		if workload := facts.WorkloadOf(pod); kube.Movable(pod) && kube.PodReady(pod) && !strings.HasPrefix(workload, "Job ") {
			replicas[workload]++
			drained[workload] = slices.Contains(w.Drained, pod.Spec.NodeName)
		}
	}
	maps.DeleteFunc(drained, func(workload string, isDrained bool) bool { return !isDrained || replicas[workload] > 1 })
	return naming("These have one ready pod, and are down from its eviction until it has started again: ", drained)
}

func (w Work) deletedClasses() (names []string) {
	for _, change := range w.Changes {
		if name, isClass := strings.CutPrefix(change.Subject, "StorageClass "); isClass && change.Action == plan.Delete {
			names = append(names, name)
		}
	}
	return names
}

func (w Work) orphanedVolumes(volumes []*corev1.PersistentVolume) (notes []string) {
	for _, class := range w.deletedClasses() {
		claims := map[string]bool{}
		for _, volume := range volumes {
			if claim := volume.Spec.ClaimRef; claim != nil && volume.Spec.StorageClassName == class && volume.Status.Phase == corev1.VolumeBound {
				claims[claim.Namespace+"/"+claim.Name] = true
			}
		}
		notes = append(notes, naming("The StorageClass "+class+" goes, so no new claim of it gets a volume. These claims keep theirs: ", claims)...)
	}
	return notes
}

// naming is no sentence for no names. It has them all, so that a saved plan is refused when one is added.
func naming(start string, names map[string]bool) []string {
	if len(names) == 0 {
		return nil
	}
	return []string{start + strings.Join(slices.Sorted(maps.Keys(names)), ", ") + "."}
}
