package facts

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// logLimit bounds the logs that are fetched, as one fault can crash a pod on every node.
const logLimit = 40

// IsSystem reports whether a pod is part of the cluster, and no application.
func IsSystem(pod *corev1.Pod) bool {
	return strings.HasSuffix(pod.Namespace, "-system") || strings.HasPrefix(pod.Spec.PriorityClassName, "system-")
}

// Unready reports whether a pod should be serving and is not.
func Unready(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed && !kube.PodReady(pod)
}

// ReadyNodes has the names of those that are.
func (c *Cluster) ReadyNodes() map[string]bool {
	ready := map[string]bool{}
	for _, node := range c.Nodes() {
		if ok, _ := kube.NodeReady(node); ok {
			ready[node.Name] = true
		}
	}
	return ready
}

// ReportingNodes has those whose kubelet is heard from. A node with no CNI is not ready, and still runs static pods and serves logs.
func (c *Cluster) ReportingNodes() map[string]bool {
	reporting := map[string]bool{}
	for _, node := range c.Nodes() {
		reporting[node.Name] = !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Status == corev1.ConditionUnknown })
	}
	return reporting
}

func (s *survey) readEvidence(ctx context.Context) {
	reporting := s.ReportingNodes()
	for _, node := range s.Nodes() {
		if ready, reason := kube.NodeReady(node); !ready {
			s.Evidence = append(s.Evidence, Evidence{Node: node.Name, Text: reason})
		}
	}
	unready := map[types.UID]*corev1.Pod{}
	var crashing []*corev1.Pod
	for _, pod := range s.Pods() {
		if Unready(pod) {
			if unready[pod.UID] = pod; IsSystem(pod) && reporting[pod.Spec.NodeName] && kube.TroubleOf(pod).Container != "" {
				crashing = append(crashing, pod)
			}
		}
	}
	if len(unready) > 0 {
		s.unread(Events, s.readWarnings(ctx, unready))
	}
	logs, err := ReadLogs(ctx, s.api, crashing[:min(len(crashing), logLimit)])
	s.Evidence = append(s.Evidence, logs...)
	s.unread(Logs, err)
}

// readWarnings takes each pod's latest only, as an earlier fault may be fixed.
func (s *survey) readWarnings(ctx context.Context, pods map[types.UID]*corev1.Pod) error {
	var events corev1.EventList
	err := s.api.List(ctx, &events, client.MatchingFields{"type": corev1.EventTypeWarning, "involvedObject.kind": "Pod"})
	slices.SortStableFunc(events.Items, func(a, b corev1.Event) int { return b.LastTimestamp.Compare(a.LastTimestamp.Time) })
	for _, event := range events.Items {
		if pod := pods[event.InvolvedObject.UID]; pod != nil {
			// A pod that has an address has got past that.
			if event.Reason != "FailedCreatePodSandBox" || pod.Status.PodIP == "" {
				s.Evidence = append(s.Evidence, Evidence{pod.Spec.NodeName, pod, event.Message})
			}
			delete(pods, pod.UID)
		}
	}
	return err
}

// ReadLogs fetches what pods have logged lately.
func ReadLogs(ctx context.Context, api *kube.Reader, pods []*corev1.Pod) ([]Evidence, error) {
	ctx, cancel := await.Within(ctx, 5*time.Second)
	defer cancel()
	logs := make([]Evidence, len(pods))
	var group errgroup.Group
	for i, pod := range pods {
		group.Go(func() error {
			text, err := api.Log(ctx, pod, 100)
			logs[i] = Evidence{pod.Spec.NodeName, pod, text}
			return err
		})
	}
	return logs, group.Wait()
}

// WorkloadOf is the title of what made a pod, or of the pod itself.
func WorkloadOf(pod *corev1.Pod) string {
	kind, name := "Pod", pod.Name
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind != "Node" {
		kind, name = owner.Kind, owner.Name
	}
	if deployment, ok := strings.CutSuffix(name, "-"+pod.Labels["pod-template-hash"]); ok && kind == "ReplicaSet" {
		kind, name = "Deployment", deployment
	}
	return kind + " " + pod.Namespace + "/" + name
}
