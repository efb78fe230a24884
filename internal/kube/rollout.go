package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Rollouts are those of the DaemonSets among Items while nodes are down. The controller counts such a node against
// maxUnavailable, so with the default of 1 it replaces no pod on any other.
type Rollouts struct {
	Items []*unstructured.Unstructured
	Down  NodeSet
	Wait  time.Duration
}

// rollout is one DaemonSet's.
type rollout struct {
	// outdated are the pods of an earlier template on the nodes that are up.
	outdated []corev1.Pod
	// heldBy names the nodes that are down, if they leave the controller no room.
	heldBy []string
	// ready has the nodes that are up and have a pod. It is false where one of those is not ready.
	ready map[string]bool
}

// isSettled is true when all pods are ready, and the nodes of some earlier pods have one.
func (r rollout) isSettled(earlier []corev1.Pod) bool {
	return !slices.Contains(slices.Collect(maps.Values(r.ready)), false) &&
		!slices.ContainsFunc(earlier, func(pod corev1.Pod) bool { return !r.ready[pod.Spec.NodeName] })
}

// isUpdated agrees with the controller. An upgrade of Kubernetes can give a template that has not changed a new hash.
func isUpdated(pod *corev1.Pod, set *appsv1.DaemonSet, hash string) bool {
	generation, counted := set.Annotations[appsv1.DeprecatedTemplateGeneration]
	return pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] == hash || counted && pod.Labels[generationLabel] == generation
}

const generationLabel = "pod-template-generation"

func rolloutOf(set *appsv1.DaemonSet, hash string, pods []corev1.Pod, down NodeSet) (state rollout) {
	if set.Spec.UpdateStrategy.RollingUpdate == nil {
		return state
	}
	var unavailable []string
	state.ready = map[string]bool{}
	for _, pod := range pods {
		node := pod.Spec.NodeName
		if down.Has(node) {
			if !PodReady(&pod) && !slices.Contains(unavailable, node) {
				unavailable = append(unavailable, node)
			}
			continue
		}
		// One that is not scheduled yet has no node to name.
		if node == "" {
			continue
		}
		others, seen := state.ready[node]
		state.ready[node] = PodReady(&pod) && (others || !seen)
		if pod.DeletionTimestamp == nil && !isUpdated(&pod, set, hash) {
			state.outdated = append(state.outdated, pod)
		}
	}
	wanted, room := int(set.Status.DesiredNumberScheduled), 1
	for _, limit := range []*intstr.IntOrString{set.Spec.UpdateStrategy.RollingUpdate.MaxUnavailable, set.Spec.UpdateStrategy.RollingUpdate.MaxSurge} {
		scaled, _ := intstr.GetScaledValueFromIntOrPercent(limit, wanted, true) // one that is not set gives no room
		room = max(room, scaled)
	}
	if len(unavailable) >= room {
		state.heldBy = unavailable
	}
	return state
}

func (r Rollouts) sets() (keys []client.ObjectKey) {
	for _, item := range r.Items {
		if item.GroupVersionKind().GroupKind().String() == "DaemonSet.apps" {
			keys = append(keys, client.ObjectKey{Namespace: cmp.Or(item.GetNamespace(), metav1.NamespaceDefault), Name: item.GetName()})
		}
	}
	return keys
}

// read takes a DaemonSet that does not exist for one with no pods.
func (r Rollouts) read(ctx context.Context, api *Reader, key client.ObjectKey) (rollout, error) {
	var set appsv1.DaemonSet
	if err := api.Get(ctx, key, &set); err != nil {
		return rollout{}, client.IgnoreNotFound(err)
	}
	var revisions appsv1.ControllerRevisionList
	if err := api.List(ctx, &revisions, client.InNamespace(key.Namespace), client.MatchingLabels(set.Spec.Selector.MatchLabels)); err != nil {
		return rollout{}, err
	}
	var newest appsv1.ControllerRevision
	for _, revision := range revisions.Items {
		if metav1.IsControlledBy(&revision, &set) && revision.Revision > newest.Revision {
			newest = revision
		}
	}
	pods, err := api.selected(ctx, key.Namespace, set.Spec.Selector)
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !metav1.IsControlledBy(&pod, &set) })
	return rolloutOf(&set, newest.Labels[appsv1.DefaultDaemonSetUniqueLabelKey], pods, r.Down), err
}

// Pending implements Task.
func (r Rollouts) Pending(ctx context.Context, api *Reader) (changes []plan.Change, _ error) {
	if api == nil || r.Down.IsEmpty() {
		return nil, nil
	}
	for _, key := range r.sets() {
		var state rollout
		if err := Retry(ctx, func(ctx context.Context) (err error) {
			state, err = r.read(ctx, api, key)
			return err
		}); err != nil {
			return nil, err
		}
		if len(state.outdated) > 0 {
			changes = append(changes, plan.Change{Action: plan.Run, Subject: "replace the old pods of DaemonSet " + key.String() + ", one node at a time"})
		}
	}
	return changes, nil
}

// Apply implements Task. It does the controller's work where that is held up, so it is not for DaemonSets whose limit the user has set.
func (r Rollouts) Apply(ctx context.Context, api *Client) error {
	return r.follow(ctx, api.Reader, func(ctx context.Context, state rollout) error {
		return api.Remove(ctx, &state.outdated[0])
	})
}

// Await returns once the nodes that are up have the new pods. It fails at once for a rollout that cannot go on.
func (r Rollouts) Await(ctx context.Context, api *Reader) error {
	return r.follow(ctx, api, func(_ context.Context, state rollout) error {
		const text = "%d nodes keep their old pod, as its maxUnavailable is used up by %s, which is down; bring that back, or raise maxUnavailable"
		return await.Final(fmt.Errorf(text, len(state.outdated), strings.Join(state.heldBy, " and ")))
	})
}

// follow calls onHold for a rollout that has come to rest before its end. Each pod has the whole of Wait.
func (r Rollouts) follow(ctx context.Context, api *Reader, onHold func(context.Context, rollout) error) error {
	for _, key := range r.sets() {
		// left gets shorter with each round.
		var left []corev1.Pod
		for first := true; first || len(left) > 0; first = false {
			err := await.Until(ctx, r.Wait, func(ctx context.Context) error {
				state, err := r.read(ctx, api, key)
				switch {
				case err != nil || first && len(state.outdated) == 0:
					return err
				case !state.isSettled(left):
					return errors.New("a node that is up has no ready pod")
				case !first && len(state.outdated) >= len(left):
					return fmt.Errorf("%d nodes keep their old pod", len(state.outdated))
				case len(state.outdated) > 0 && len(state.heldBy) > 0:
					if err := onHold(ctx, state); err != nil {
						return err
					}
				}
				left = state.outdated
				return nil
			})
			if err != nil {
				return fmt.Errorf("the rollout of DaemonSet %s: %w", key, err)
			}
		}
	}
	return nil
}
