package kube

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// oneReplica serves a Deployment whose container starts at a time, and crashes if it has a lifetime.
type oneReplica struct {
	start    time.Time
	lifetime time.Duration
	// skew is how far the node's clock is ahead, and lag how far the Deployment's counts are behind.
	skew, lag time.Duration
	probe     *corev1.Probe
	listError error
}

func (d oneReplica) runs(lag time.Duration) bool {
	return time.Since(d.start) >= 0 && (d.lifetime == 0 || time.Since(d.start) < d.lifetime+lag)
}

func (d oneReplica) Get(_ context.Context, _ client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	deployment := object.(*appsv1.Deployment)
	deployment.Spec.Selector, deployment.Status = new(metav1.LabelSelector), appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1}
	if d.runs(d.lag) {
		deployment.Status.AvailableReplicas = 1
	}
	return nil
}

func (d oneReplica) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	if d.listError != nil {
		return d.listError
	}
	pod := corev1.Pod{Spec: corev1.PodSpec{NodeName: "w1", Containers: []corev1.Container{{Name: "main", ReadinessProbe: d.probe}}}}
	status := corev1.ContainerStatus{Name: "main", Ready: d.runs(0)}
	if status.Ready {
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(d.start.Add(d.skew))}
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	} else {
		status.State.Terminated = &corev1.ContainerStateTerminated{ExitCode: 7}
	}
	pod.Status.Phase, pod.Status.ContainerStatuses = corev1.PodRunning, []corev1.ContainerStatus{status}
	list.(*corev1.PodList).Items = []corev1.Pod{pod}
	return nil
}

func TestSteadyWorkloads(t *testing.T) {
	for name, c := range map[string]struct {
		app   oneReplica
		age   time.Duration
		want  string
		after time.Duration
	}{
		"crashes at once":           {app: oneReplica{lifetime: time.Second}, want: "status 7"},
		"crashes before its counts": {app: oneReplica{lifetime: time.Second, lag: 2 * time.Second}, want: "status 7"},
		"crashes on a node behind":  {app: oneReplica{lifetime: time.Second, skew: -time.Hour}, age: -time.Second, want: "status 7"},
		"crashes with no pod list":  {app: oneReplica{lifetime: time.Second, listError: context.DeadlineExceeded}, want: "0 of 1"},
		"stays":                     {after: steadyAge},
		"stays on a node ahead":     {app: oneReplica{skew: time.Hour}, after: steadyAge},
		"has run for long":          {age: time.Minute},
		"has passed a probe":        {app: oneReplica{probe: new(corev1.Probe)}},
	} {
		synctest.Test(t, func(t *testing.T) {
			begun := time.Now()
			c.app.start = begun.Add(-c.age)
			w := watched{item: new(unstructured.Unstructured), blank: new(appsv1.Deployment), steadyAge: steadyAge}
			for time.Since(begun) < time.Minute && !w.look(t.Context(), &Reader{Reader: c.app}) {
				time.Sleep(time.Second)
			}
			took := time.Since(begun)
			if c.want == "" && took != c.after || c.want != "" && (took < time.Minute || !strings.Contains(w.reason.Error(), c.want)) {
				t.Errorf("an app that %s is awaited for %s: %v", name, took, w.reason)
			}
		})
	}
}
