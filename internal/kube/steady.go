package kube

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// steadyAge is how long a container must have run where no probe speaks for it. A kubelet calls such a container
// ready as soon as it starts, and takes a second or two to report that it has crashed.
const steadyAge = 5 * time.Second

// isSteady is for a workload whose counts say that it is done. It keeps the reason of an earlier crash.
func (w *watched) isSteady(ctx context.Context, r *Reader, workload client.Object, progress Progress) bool {
	if w.doneSince.IsZero() {
		w.doneSince = time.Now()
	}
	// This machine's own clock ends the wait where a node's is ahead.
	if time.Since(w.doneSince) >= w.steadyAge {
		return true
	}
	w.reason = cmp.Or(w.reason, errors.New("its pods have only just started"))
	pods, err := r.podsOf(ctx, workload, progress.selector)
	// The counts lag behind a pod that has crashed again.
	return err == nil && !slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		return w.justStarted(&pod) || pod.Status.Phase == corev1.PodRunning && TroubleOf(&pod).stuck
	})
}

// justStarted reports whether a pod has a young container without a probe. Of one that was seen to start, the node's clock has no say.
func (w *watched) justStarted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		probed := slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
			return c.Name == status.Name && cmp.Or(c.ReadinessProbe, c.StartupProbe) != nil
		})
		return !probed && status.State.Running != nil && (w.seenStarting || time.Since(status.State.Running.StartedAt.Time) < w.steadyAge)
	})
}
