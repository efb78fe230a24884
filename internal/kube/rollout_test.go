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
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// daemons is a DaemonSet whose controller is held up: it only replaces a pod that was deleted, which takes a few seconds.
type daemons struct {
	client.Client
	set  appsv1.DaemonSet
	pods []corev1.Pod
	// deleted has when each node lost its old pod.
	deleted map[string]time.Time
}

func newDaemons(maxUnavailable int) *daemons {
	d := &daemons{deleted: map[string]time.Time{}}
	d.set.UID, d.set.Spec.Selector = "set", new(metav1.LabelSelector)
	d.set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromInt(maxUnavailable))}
	for _, node := range []string{"down", "a", "b"} {
		d.pods = append(d.pods, d.pod(node, "old", node != "down"))
	}
	return d
}

func (d *daemons) owned(hash string) metav1.ObjectMeta {
	owner := metav1.OwnerReference{UID: d.set.UID, Controller: new(true)}
	return metav1.ObjectMeta{Labels: map[string]string{appsv1.DefaultDaemonSetUniqueLabelKey: hash}, OwnerReferences: []metav1.OwnerReference{owner}}
}

func (d *daemons) pod(node, hash string, ready bool) corev1.Pod {
	pod := corev1.Pod{ObjectMeta: d.owned(hash), Spec: corev1.PodSpec{NodeName: node}}
	if ready {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	return pod
}

func (d *daemons) Get(_ context.Context, _ client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	d.set.DeepCopyInto(object.(*appsv1.DaemonSet))
	return nil
}

func (d *daemons) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	switch list := list.(type) {
	case *appsv1.ControllerRevisionList:
		list.Items = []appsv1.ControllerRevision{{ObjectMeta: d.owned("new"), Revision: 2}, {ObjectMeta: d.owned("old"), Revision: 1}}
	case *corev1.PodList:
		for _, pod := range d.pods {
			if since, deleted := d.deleted[pod.Spec.NodeName]; !deleted {
				list.Items = append(list.Items, pod)
			} else if time.Since(since) > 2*time.Second {
				list.Items = append(list.Items, d.pod(pod.Spec.NodeName, "new", time.Since(since) >= startsIn))
			}
		}
	}
	return nil
}

const startsIn = 5 * time.Second

func (d *daemons) Delete(_ context.Context, object client.Object, _ ...client.DeleteOption) error {
	d.deleted[object.(*corev1.Pod).Spec.NodeName] = time.Now()
	return nil
}

func (d *daemons) rollouts() (Rollouts, *Client) {
	item := &unstructured.Unstructured{}
	item.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("DaemonSet"))
	rollouts := Rollouts{Items: []*unstructured.Unstructured{item}, Down: NodeSet{Names: []string{"down"}}, Wait: 8 * time.Second}
	return rollouts, &Client{Reader: &Reader{Reader: d}, Writer: d}
}

func TestAHeldRolloutGoesOnOneNodeAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDaemons(1)
		rollouts, api := d.rollouts()
		if changes, err := rollouts.Pending(t.Context(), api.Reader); err != nil || len(changes) != 1 {
			t.Fatalf("%v are pending: %v", changes, err)
		}
		if err := rollouts.Apply(t.Context(), api); err != nil {
			t.Fatal(err)
		}
		if len(d.deleted) != 2 || d.deleted["b"].Sub(d.deleted["a"]) < startsIn || time.Since(d.deleted["b"]) < startsIn {
			t.Errorf("the pods went at %v, and it ended at %s", d.deleted, time.Now())
		}
		if changes, err := rollouts.Pending(t.Context(), api.Reader); err != nil || len(changes) > 0 {
			t.Errorf("%v are still pending: %v", changes, err)
		}
	})
}

func TestOldPodsAreNoSuccess(t *testing.T) {
	for maxUnavailable, want := range map[int]string{1: "used up by down", 2: "after 8s: 2 nodes keep their old pod"} {
		synctest.Test(t, func(t *testing.T) {
			d := newDaemons(maxUnavailable)
			rollouts, api := d.rollouts()
			if err := rollouts.Await(t.Context(), api.Reader); err == nil || !strings.Contains(err.Error(), want) || len(d.deleted) > 0 {
				t.Errorf("with maxUnavailable %d, %v were deleted: %v", maxUnavailable, d.deleted, err)
			}
		})
	}
}

func TestANewHashOfTheSameTemplateIsNoRollout(t *testing.T) {
	d := newDaemons(1)
	d.set.Annotations = map[string]string{appsv1.DeprecatedTemplateGeneration: "1"}
	for _, pod := range d.pods {
		pod.Labels["pod-template-generation"] = "1"
	}
	rollouts, api := d.rollouts()
	if changes, err := rollouts.Pending(t.Context(), api.Reader); err != nil || len(changes) > 0 {
		t.Errorf("%v are pending: %v", changes, err)
	}
}
