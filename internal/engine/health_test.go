package engine

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheGateDoesNotTrustAStaleMirrorPod(t *testing.T) {
	etcd := func(ready corev1.ConditionStatus) []corev1.Pod {
		return []corev1.Pod{{
			ObjectMeta: metav1.ObjectMeta{Name: "etcd-cp1", Annotations: map[string]string{corev1.MirrorPodAnnotationKey: "old"}},
			Spec:       corev1.PodSpec{PriorityClassName: "system-node-critical"},
			Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}},
		}}
	}
	for name, atKubelet := range map[string][]corev1.Pod{"not read yet": nil, "starting anew": etcd(corev1.ConditionFalse)} {
		if criticalPodsRun(etcd(corev1.ConditionTrue), atKubelet) == nil {
			t.Errorf("a pod that is %s passed", name)
		}
	}
	if err := criticalPodsRun(etcd(corev1.ConditionTrue), etcd(corev1.ConditionTrue)); err != nil {
		t.Error(err)
	}
}
