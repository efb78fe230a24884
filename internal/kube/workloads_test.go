package kube

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestExcusedPods(t *testing.T) {
	onDown, elsewhere := corev1.Pod{Spec: corev1.PodSpec{NodeName: "down"}}, corev1.Pod{Spec: corev1.PodSpec{NodeName: "up"}}
	deleted := *onDown.DeepCopy()
	deleted.DeletionTimestamp = new(metav1.Now())
	claim := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}
	stranded := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}, Spec: corev1.PodSpec{Volumes: []corev1.Volume{{VolumeSource: claim}}}}
	w := watched{excused: []Excuse{OnNodes(NodeSet{Names: []string{"down"}}), UsingClaim("shop/data")}}
	for name, c := range map[string]struct {
		workload client.Object
		unready  []corev1.Pod
		done     bool
	}{
		"on a node that is down":          {new(appsv1.DaemonSet), []corev1.Pod{onDown}, true},
		"on a node that is up":            {new(appsv1.DaemonSet), []corev1.Pod{onDown, elsewhere}, false},
		"with an abandoned volume":        {new(appsv1.Deployment), []corev1.Pod{stranded}, true},
		"deleted, and about to come anew": {new(appsv1.Deployment), []corev1.Pod{deleted}, false},
		"deleted, and holding its name":   {new(appsv1.StatefulSet), []corev1.Pod{deleted}, true},
		"not made yet":                    {new(appsv1.StatefulSet), nil, false},
	} {
		if _, done := w.awaited(c.workload, Progress{Wanted: 1}, c.unready); done != c.done {
			t.Errorf("a pod %s: done is %t", name, done)
		}
	}
}
