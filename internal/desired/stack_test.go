package desired

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestOnlyLivePodsRequestsFillANode(t *testing.T) {
	memory := func(size string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(size)}
	}
	asks := corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: memory("900Mi")}}}}
	pods := []corev1.Pod{{Spec: asks}, {Spec: asks, Status: corev1.PodStatus{Phase: corev1.PodSucceeded}}}
	if free := unrequestedMemory(&corev1.Node{Status: corev1.NodeStatus{Allocatable: memory("1Gi")}}, pods); free != 124<<20 {
		t.Errorf("got %d", free)
	}
}
