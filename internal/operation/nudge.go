package operation

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// NudgeFirstPods is for nodes that have just joined. A kubelet that gets a pod before it has read the Services, or while it sets up
// its cgroups, tries again after ten seconds or more, or at once when the pod changes.
type NudgeFirstPods []string

// tooEarly is in the kubelet's message.
const tooEarly = "services have not yet been read"

// proxyPatience is how long kube-proxy may lack a container before it is nudged. No fault of cgroups shows in a pod's status.
const proxyPatience = 3 * time.Second

// Pending implements kube.Task.
func (names NudgeFirstPods) Pending(context.Context, *kube.Reader) ([]plan.Change, error) {
	return []plan.Change{{Action: plan.Run, Subject: "annotate the pods that reach a new node before its kubelet is ready for them"}}, nil
}

// Apply implements kube.Task. It ends once the pods that these nodes have are past that point. Without it they start all the same.
func (names NudgeFirstPods) Apply(ctx context.Context, api *kube.Client) error {
	due := time.Now().Add(proxyPatience)
	_ = await.Until(ctx, 15*time.Second, func(ctx context.Context) error {
		var pods corev1.PodList
		err := api.List(ctx, &pods, client.MatchingFields{"spec.hostNetwork": "true"})
		started := map[string]bool{}
		for _, pod := range pods.Items {
			if !slices.Contains(names, pod.Spec.NodeName) || pod.Annotations[corev1.MirrorPodAnnotationKey] != "" {
				continue
			}
			states := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
			begun := slices.ContainsFunc(states, func(s corev1.ContainerStatus) bool { return s.ContainerID != "" })
			idleProxy := !begun && pod.Labels["k8s-app"] == "kube-proxy"
			refused := slices.ContainsFunc(states, func(s corev1.ContainerStatus) bool {
				return s.State.Waiting != nil && strings.Contains(s.State.Waiting.Message, tooEarly)
			})
			if refused || idleProxy {
				err = errors.Join(err, errors.New(pod.Name+" waits"))
			}
			if refused || idleProxy && time.Now().After(due) {
				err = errors.Join(err, api.Nudge(ctx, &pod, "slipway/nudged", pod.ResourceVersion))
			}
			started[pod.Spec.NodeName] = started[pod.Spec.NodeName] || begun
		}
		if slices.ContainsFunc(names, func(name string) bool { return !started[name] }) {
			return errors.New("a node has started no pod")
		}
		return err
	})
	return ctx.Err()
}
