package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Progress is how far a workload has come.
type Progress struct {
	Ready, Wanted int32
	// Done is true when all the wanted pods are of the latest version, and ready or complete.
	Done bool
	// failure is why it never will be.
	failure  string
	selector *metav1.LabelSelector
	// unobserved is true while the counts are those of an earlier generation.
	unobserved bool
}

// ProgressOf reports false for an object that runs no pods.
func ProgressOf(object client.Object) (Progress, bool) {
	counted := func(ready, wanted int32, current bool, generation int64, selector *metav1.LabelSelector) (Progress, bool) {
		observed := generation >= object.GetGeneration()
		return Progress{Ready: ready, Wanted: wanted, Done: observed && current && ready >= wanted, selector: selector, unobserved: !observed}, true
	}
	switch w := object.(type) {
	case *appsv1.Deployment:
		wanted, status := ptr.Deref(w.Spec.Replicas, 1), w.Status
		current := status.UpdatedReplicas >= wanted && status.Replicas == status.UpdatedReplicas || w.Spec.Paused
		return counted(status.AvailableReplicas, wanted, current, status.ObservedGeneration, w.Spec.Selector)
	case *appsv1.DaemonSet:
		wanted, status := w.Status.DesiredNumberScheduled, w.Status
		current := status.UpdatedNumberScheduled >= wanted || w.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
		return counted(status.NumberAvailable, wanted, current, status.ObservedGeneration, w.Spec.Selector)
	case *appsv1.StatefulSet:
		wanted, status := ptr.Deref(w.Spec.Replicas, 1), w.Status
		held := ptr.Deref(ptr.Deref(w.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
		current := status.UpdatedReplicas >= wanted-held || w.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
		return counted(status.ReadyReplicas, wanted, current, status.ObservedGeneration, w.Spec.Selector)
	case *appsv1.ReplicaSet:
		return counted(w.Status.AvailableReplicas, ptr.Deref(w.Spec.Replicas, 1), true, w.Status.ObservedGeneration, w.Spec.Selector)
	case *batchv1.Job:
		return jobProgress(w), true
	case *corev1.Pod:
		progress := Progress{Wanted: 1, Done: PodReady(w) || w.Status.Phase == corev1.PodSucceeded}
		if w.Status.Phase == corev1.PodFailed {
			progress.failure = "it failed"
		}
		return progress, true
	}
	return Progress{}, false
}

func jobProgress(job *batchv1.Job) Progress {
	progress := Progress{Ready: job.Status.Succeeded, Wanted: ptr.Deref(job.Spec.Completions, 1), Done: ptr.Deref(job.Spec.Suspend, false),
		selector: job.Spec.Selector}
	for _, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && condition.Type == batchv1.JobComplete {
			progress.Done = true
		}
		if condition.Status == corev1.ConditionTrue && condition.Type == batchv1.JobFailed {
			progress.failure = condition.Message
		}
	}
	return progress
}

// PodReady reports whether a pod takes traffic.
func PodReady(pod *corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
		}
	}
	return false
}

// Nudge sets an annotation, as a kubelet syncs a pod at once when that changes.
func (c *Client) Nudge(ctx context.Context, pod *corev1.Pod, key, value string) error {
	return c.Patch(ctx, pod, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value)))
}

// stuckLimit is how long a pod may crash or lack its image before waiting ends early. Apps often crash until their database is up.
const stuckLimit = 90 * time.Second

// Excuse reports whether a pod need not be ready.
type Excuse func(*corev1.Pod) bool

// OnNodes excuses the pods of some nodes.
func OnNodes(nodes NodeSet) Excuse {
	return func(pod *corev1.Pod) bool { return nodes.Has(pod.Spec.NodeName) }
}

// UsingClaim excuses the pods that mount a PersistentVolumeClaim, given as namespace/name.
func UsingClaim(claim string) Excuse {
	return func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
			return volume.PersistentVolumeClaim != nil && pod.Namespace+"/"+volume.PersistentVolumeClaim.ClaimName == claim
		})
	}
}

// AwaitWorkloads returns once every workload among the items is done. Its error names one that is not, and says why.
func (r *Reader) AwaitWorkloads(ctx context.Context, timeout time.Duration, items []*unstructured.Unstructured, excused ...Excuse) error {
	return r.awaitWorkloads(ctx, timeout, items, watched{excused: excused})
}

// AwaitSteadyWorkloads is AwaitWorkloads that does not take the moment between two crashes for a start.
func (r *Reader) AwaitSteadyWorkloads(ctx context.Context, timeout time.Duration, items []*unstructured.Unstructured, excused ...Excuse) error {
	return r.awaitWorkloads(ctx, timeout, items, watched{excused: excused, steadyAge: await.Scaled(ctx, steadyAge)})
}

func (r *Reader) awaitWorkloads(ctx context.Context, timeout time.Duration, items []*unstructured.Unstructured, each watched) error {
	var waiting []*watched
	for _, item := range items {
		blank, _ := scheme.Scheme.New(item.GroupVersionKind()) // nil for a custom resource
		if object, ok := blank.(client.Object); ok {
			if _, isWorkload := ProgressOf(object); isWorkload {
				each.item, each.blank = item, object
				waiting = append(waiting, new(each))
			}
		}
	}
	// culprit is the first that is stuck, else the first that is not done.
	var culprit *watched
	watching, stop := context.WithCancel(ctx)
	defer stop()
	wake := make(chan struct{}, 1)
	err := await.Woken(ctx, timeout, wake, func(ctx context.Context) error {
		waiting = slices.DeleteFunc(waiting, func(w *watched) bool { return w.look(ctx, r) })
		if len(waiting) == 0 {
			return nil
		}
		// Nothing can end the wait before the first is done.
		if first := waiting[0]; !first.followed {
			first.followed = true
			go r.signalDone(watching, first, wake)
		}
		culprit = waiting[max(0, slices.IndexFunc(waiting, func(w *watched) bool { return !w.stuckSince.IsZero() }))]
		if index := slices.IndexFunc(waiting, func(w *watched) bool { return w.hopeless }); index >= 0 {
			culprit = waiting[index]
			return await.Final(culprit.reason)
		}
		return culprit.reason
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("%s does not start: %w%s", manifest.Title(culprit.item), err, r.evidence(ctx, culprit.item, culprit.pod))
}

// watched is what is known of a workload that is not done.
type watched struct {
	item    *unstructured.Unstructured
	blank   client.Object
	excused []Excuse
	// steadyAge is zero where a pod that is ready is enough.
	steadyAge time.Duration
	doneSince time.Time
	// seenStarting is true once it was seen to be not done.
	seenStarting bool
	// pod is the newest of its pods that is not ready.
	pod        *corev1.Pod
	reason     error
	stuckSince time.Time
	hopeless   bool
	followed   bool
}

func (w *watched) key() client.ObjectKey {
	return client.ObjectKey{Namespace: cmp.Or(w.item.GetNamespace(), metav1.NamespaceDefault), Name: w.item.GetName()}
}

// signalDone watches a workload. It only saves the time to the next look, so it gives up at any fault.
func (r *Reader) signalDone(ctx context.Context, w *watched, wake chan<- struct{}) {
	kind := w.item.GroupVersionKind()
	blank, _ := scheme.Scheme.New(kind.GroupVersion().WithKind(kind.Kind + "List")) // each workload has one
	events, err := r.watch(ctx, blank.(client.ObjectList), client.InNamespace(w.key().Namespace), client.MatchingFields{"metadata.name": w.key().Name})
	if err != nil {
		return
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		object, _ := event.Object.(client.Object)
		if progress, _ := ProgressOf(object); progress.Ready >= progress.Wanted || len(w.excused) > 0 {
			select {
			case wake <- struct{}{}:
			default:
			}
		}
	}
}

// look reports whether the workload is done.
func (w *watched) look(ctx context.Context, r *Reader) bool {
	live, _ := w.blank.DeepCopyObject().(client.Object)
	if err := r.Get(ctx, w.key(), live); err != nil {
		w.reason = err
		// A Job with a time to live is deleted once it has ended.
		return apierrors.IsNotFound(err) && w.item.GetKind() == "Job"
	}
	progress, _ := ProgressOf(live)
	if progress.Done {
		return w.isSteady(ctx, r, live, progress)
	}
	reason := cmp.Or(progress.failure, fmt.Sprintf("%d of %d pods are ready", progress.Ready, progress.Wanted))
	w.hopeless = progress.failure != ""
	pods, err := r.podsOf(ctx, live, progress.selector)
	awaited, done := w.awaited(live, progress, slices.DeleteFunc(pods, isUp))
	if done && err == nil && !progress.unobserved {
		return w.isSteady(ctx, r, live, progress)
	}
	w.doneSince, w.seenStarting = time.Time{}, true
	if awaited = slices.DeleteFunc(awaited, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }); len(awaited) > 0 {
		pod := new(slices.MaxFunc(awaited, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }))
		trouble := TroubleOf(pod)
		if w.pod == nil || w.pod.UID != pod.UID {
			w.stuckSince = time.Time{}
		}
		if trouble.stuck && w.stuckSince.IsZero() {
			w.stuckSince = time.Now()
		}
		w.pod, w.hopeless = pod, w.hopeless || trouble.stuck && time.Since(w.stuckSince) > await.Scaled(ctx, stuckLimit)
		reason += "; " + r.Secrets.Foreign(trouble.Text)
	}
	w.reason = errors.New(reason)
	return false
}

// awaited gives the unready pods that have no excuse. done is true when the workload lacks only excused ones.
func (w *watched) awaited(workload client.Object, progress Progress, unready []corev1.Pod) (awaited []corev1.Pod, done bool) {
	// These replace a pod without waiting for its end.
	_, isDeployment := workload.(*appsv1.Deployment)
	_, isReplicaSet := workload.(*appsv1.ReplicaSet)
	excused := 0
	for _, pod := range unready {
		switch {
		case !slices.ContainsFunc(w.excused, func(excuses Excuse) bool { return excuses(&pod) }):
			awaited = append(awaited, pod)
		case pod.DeletionTimestamp == nil || !isDeployment && !isReplicaSet:
			excused++
		}
	}
	// A StatefulSet makes no further pod while one is not ready.
	_, ordered := workload.(*appsv1.StatefulSet)
	return awaited, excused > 0 && len(awaited) == 0 && (ordered || int(progress.Ready)+excused >= int(progress.Wanted))
}

func isUp(pod corev1.Pod) bool { return PodReady(&pod) || pod.Status.Phase == corev1.PodSucceeded }

func (r *Reader) podsOf(ctx context.Context, workload client.Object, selector *metav1.LabelSelector) ([]corev1.Pod, error) {
	if pod, ok := workload.(*corev1.Pod); ok {
		return []corev1.Pod{*pod}, nil
	}
	return r.selected(ctx, workload.GetNamespace(), selector)
}

func (r *Reader) selected(ctx context.Context, namespace string, selector *metav1.LabelSelector) ([]corev1.Pod, error) {
	matching, err := metav1.LabelSelectorAsSelector(selector)
	var pods corev1.PodList
	if err == nil {
		err = r.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: matching})
	}
	return pods.Items, err
}

// Unprivileged is the security context of Slipway's own containers. It meets the restricted Pod Security Standard.
func Unprivileged() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		RunAsNonRoot: new(true), RunAsUser: new(int64(65534)), RunAsGroup: new(int64(65534)),
		AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
		Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}
