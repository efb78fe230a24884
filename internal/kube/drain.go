package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Cordoned is the annotation of a Node that Slipway cordoned. A cordon without it is someone else's, and stays.
const Cordoned = "slipway/cordoned"

// Drain is the Task of cordoning a node and evicting its pods, as their disruption budgets allow.
type Drain struct {
	Node string
	Wait time.Duration
	// ForGood also evicts pods that no controller would make again.
	ForGood bool
}

func isStatic(pod *corev1.Pod) bool { return pod.Annotations[corev1.MirrorPodAnnotationKey] != "" }

// Movable reports whether a pod's controller would make it again on another node.
func Movable(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind != "DaemonSet" && !isStatic(pod) && !ended(pod)
}

// Lone reports whether a pod runs, and nothing would make it again.
func Lone(pod *corev1.Pod) bool {
	return metav1.GetControllerOf(pod) == nil && !isStatic(pod) && !ended(pod)
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Pending implements Task.
func (d Drain) Pending(context.Context, *Reader) ([]plan.Change, error) {
	return []plan.Change{{Action: plan.Run, Subject: "cordon the node and evict its pods"}}, nil
}

// Apply implements Task.
func (d Drain) Apply(ctx context.Context, api *Client) error {
	err := Edit(ctx, api, NamedNode(d.Node), func(node *corev1.Node) {
		if !node.Spec.Unschedulable {
			node.Spec.Unschedulable = true
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, Cordoned, "true")
		}
	})
	if err != nil {
		return err
	}
	gentleUntil := time.Now().Add(await.Scaled(ctx, min(d.Wait/2, 90*time.Second)))
	err = await.Until(ctx, d.Wait, func(ctx context.Context) error { return d.round(ctx, api, time.Now().Before(gentleUntil)) })
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w\nThe node stays cordoned. Give that workload room or more replicas, or loosen its budget; --wait allows more time", err)
	}
	return err
}

// round returns nil once no pod is left to go.
func (d Drain) round(ctx context.Context, api *Client, gentle bool) error {
	node := NamedNode(d.Node)
	if err := api.Get(ctx, client.ObjectKeyFromObject(node), node); err != nil {
		return client.IgnoreNotFound(err)
	}
	// With no kubelet to end them, its pods would never go.
	if ready, _ := NodeReady(node); !ready {
		return nil
	}
	pods, err := api.PodsOn(ctx, d.Node)
	var ending error
	for _, pod := range pods {
		if !Movable(&pod) && (!d.ForGood || !Lone(&pod)) {
			continue
		}
		if ending = fmt.Errorf("the pod %s/%s has not ended", pod.Namespace, pod.Name); pod.DeletionTimestamp == nil {
			err = errors.Join(err, api.evict(ctx, &pod, gentle))
		}
	}
	return cmp.Or(err, ending)
}

func (c *Client) evict(ctx context.Context, pod *corev1.Pod, gentle bool) error {
	c.evicting.Lock()
	defer c.evicting.Unlock()
	if gentle && c.isLastReady(ctx, pod) {
		return fmt.Errorf("the pod %s/%s is the last ready one of its kind", pod.Namespace, pod.Name)
	}
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID))}
	err := c.core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").MaxRetries(0).
		Body(eviction).Do(ctx).Error()
	if cause, held := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); held {
		err = errors.New(cause.Message)
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("the pod %s/%s cannot be evicted: %w", pod.Namespace, pod.Name, err)
	}
	return nil
}

// isLastReady is true for the one ready pod of a workload that should have several. Most such workloads have no budget.
func (c *Client) isLastReady(ctx context.Context, pod *corev1.Pod) bool {
	reference := cmp.Or(metav1.GetControllerOf(pod), new(metav1.OwnerReference))
	owner := map[string]client.Object{"ReplicaSet": new(appsv1.ReplicaSet), "StatefulSet": new(appsv1.StatefulSet)}[reference.Kind]
	if owner == nil || !PodReady(pod) {
		return false
	}
	if err := c.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: reference.Name}, owner); err != nil {
		return !apierrors.IsNotFound(err)
	}
	progress, _ := ProgressOf(owner)
	siblings, _ := c.selected(ctx, pod.Namespace, progress.selector) // in doubt it is the last
	return progress.Wanted > 1 && !slices.ContainsFunc(siblings, func(other corev1.Pod) bool { return other.UID != pod.UID && PodReady(&other) })
}

// Uncordon undoes the cordon of a Drain.
func Uncordon(name string) Task {
	return Job{[]plan.Change{{Action: plan.Run, Subject: "uncordon the node"}}, func(ctx context.Context, api *Client) error {
		return Edit(ctx, api, NamedNode(name), func(node *corev1.Node) {
			if node.Annotations[Cordoned] != "" {
				node.Spec.Unschedulable = false
				delete(node.Annotations, Cordoned)
			}
		})
	}}
}
