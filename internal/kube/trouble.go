package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Trouble is why a pod is not ready.
type Trouble struct {
	Text string
	// stuck is true when it has tried and failed, and false when it is only slow.
	stuck bool
	// Container is the one whose log may say more.
	Container string
}

// TroubleOf reads a pod's status.
func TroubleOf(pod *corev1.Pod) Trouble {
	if pod.Spec.NodeName == "" {
		text := "pod " + pod.Name + " has no node"
		for _, condition := range pod.Status.Conditions {
			text += ": " + condition.Message
		}
		return Trouble{Text: text}
	}
	where := fmt.Sprintf("pod %s on %s", pod.Name, pod.Spec.NodeName)
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting, ended := status.State.Waiting, cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		switch {
		case status.Ready || status.State.Terminated != nil && ended.ExitCode == 0 && status.RestartCount == 0:
		case status.State.Running != nil:
			return Trouble{fmt.Sprintf("%s: container %s runs and is not ready", where, status.Name), false, status.Name}
		case ended != nil:
			return Trouble{strings.TrimSpace(fmt.Sprintf("%s: container %s ended with status %d (%s) %s",
				where, status.Name, ended.ExitCode, ended.Reason, ended.Message)), true, status.Name}
		case waiting != nil:
			slow := waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing"
			return Trouble{Text: strings.TrimSpace(fmt.Sprintf("%s: container %s: %s %s", where, status.Name, waiting.Reason, waiting.Message)), stuck: !slow}
		}
	}
	return Trouble{Text: strings.TrimSpace(fmt.Sprintf("%s is %s %s", where, pod.Status.Phase, pod.Status.Message))}
}

// evidence is the latest warning about a workload, and the end of its pod's log. The pod may be nil.
func (r *Reader) evidence(ctx context.Context, workload *unstructured.Unstructured, pod *corev1.Pod) (text string) {
	namespace, name := cmp.Or(workload.GetNamespace(), metav1.NamespaceDefault), workload.GetName()
	if pod != nil {
		name = pod.Name
	}
	var events corev1.EventList
	if r.List(ctx, &events, client.InNamespace(namespace), client.MatchingFields{"type": corev1.EventTypeWarning}) == nil {
		// A Deployment's warnings are about its ReplicaSet, whose name starts with its own.
		about := slices.DeleteFunc(events.Items, func(e corev1.Event) bool { return !strings.HasPrefix(e.InvolvedObject.Name, name) })
		if len(about) > 0 {
			latest := slices.MaxFunc(about, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
			text = "\nIts latest warning: " + r.Secrets.Foreign(latest.Message)
		}
	}
	if pod == nil || TroubleOf(pod).Container == "" {
		return text
	}
	if log, err := r.Log(ctx, pod, 12); err == nil && log != "" {
		text += "\nIts log ends with:\n    " + strings.ReplaceAll(strings.TrimSpace(r.Secrets.Foreign(log)), "\n", "\n    ")
	}
	return text
}

// Log is the last lines that a pod's troubled container, or its only one, has logged in the past ten minutes.
func (r *Reader) Log(ctx context.Context, pod *corev1.Pod, lines int64) (string, error) {
	options := &corev1.PodLogOptions{Container: TroubleOf(pod).Container, TailLines: &lines, SinceSeconds: new(int64(600))}
	text, err := bodyOf(ctx, r.core.Pods(pod.Namespace).GetLogs(pod.Name, options))
	return string(text), err
}
