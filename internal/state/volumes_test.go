package state

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestStrandedVolumes(t *testing.T) {
	nodes := map[string]*corev1.Node{}
	for name, rack := range map[string]string{"w1": "a", "w2": "a", "w3": "b"} {
		nodes[name] = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"rack": rack}}}
	}
	volume := func(name, rack string) corev1.PersistentVolume {
		v := corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}}
		v.Spec.ClaimRef, v.Spec.HostPath = &corev1.ObjectReference{Namespace: "db", Name: name}, new(corev1.HostPathVolumeSource)
		term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "rack", Operator: "In", Values: []string{rack}}}}
		if rack != "" {
			v.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}
		}
		return v
	}
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "db"}, Spec: corev1.PodSpec{Volumes: make([]corev1.Volume, 1)}}
	pod.Spec.Volumes[0].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "used"}
	volumes := []corev1.PersistentVolume{volume("shared", "a"), volume("local", "b"), volume("lost-already", "c"), volume("used", ""), volume("elsewhere", "")}
	now := Cluster{Volumes: Known(volumes), Nodes: Known(nodes), Pods: map[string][]corev1.Pod{"w2": {pod}}}
	if got := fmt.Sprint(now.VolumesOnlyOn([]string{"w2", "w3"})); got != "[{local db/local} {used db/used}]" {
		t.Error(got)
	}
}
