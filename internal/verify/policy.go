package verify

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/kube"
)

const visitorName = "visitor"

var visitorLabels = map[string]string{"app.kubernetes.io/name": visitorName}

// visitor is a second pod, as no policy stands between a pod and itself. It starts with the probes, which saves a wait.
func (p *probes) visitor() *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: p.inside(visitorName), Spec: p.servers().Spec.Template.Spec}
	pod.Labels, pod.Spec.NodeName = visitorLabels, p.nodes[0].Name
	return pod
}

// policy keeps everyone from the probes but those that it names.
func (p *probes) policy(allowed map[string]string) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{ObjectMeta: p.inside(probeName), Spec: networkingv1.NetworkPolicySpec{
		PodSelector: metav1.LabelSelector{MatchLabels: probeLabels}, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		Ingress: []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{MatchLabels: allowed}}}}},
	}}
}

// visitScript prints the addresses that answer with the mark.
const visitScript = `mark=$1; shift; for ip; do
  (if [ "$(timeout $limit wget -q -O - "http://$ip:8080/mark" 2>/dev/null)" = "$mark" ]; then echo "$ip"; fi) & done; wait`

// awaitVisits waits until the probe on every node answers the visitor, or until none does. Each node enforces for its own pods.
func (p *probes) awaitVisits(ctx context.Context, patience time.Duration, answered bool, fault func(node string) string, hint string) error {
	args := []string{p.mark}
	for _, pod := range p.pods {
		args = append(args, pod.Status.PodIP)
	}
	return await.Until(ctx, patience, func(ctx context.Context) error {
		output, err := p.runScript(ctx, p.visitor(), visitScript, args...)
		if err != nil {
			return err
		}
		var faults []string
		for _, pod := range p.pods {
			if slices.Contains(strings.Fields(output), pod.Status.PodIP) != answered {
				faults = append(faults, fault(pod.Spec.NodeName))
			}
		}
		if !answered && !p.Policies && len(faults) == len(p.pods) {
			return skip("the pod network enforces no NetworkPolicy")
		}
		return asError(faults, hint)
	})
}

func (p *probes) admitOnly(ctx context.Context, allowed map[string]string) error {
	items, err := kube.FromTyped(p.policy(allowed))
	if err != nil {
		return err
	}
	return kube.Objects{Items: items}.Apply(ctx, p.API)
}

// networkPolicy comes last, as it cuts the probes off.
func (p *probes) networkPolicy(ctx context.Context) (string, error) {
	if p.NoPolicies != "" {
		return "", skip(p.NoPolicies)
	}
	const hint = "Read the log of the policy controller on those nodes; with flannel that is kube-router, in the namespace kube-flannel."
	err := p.awaitVisits(ctx, p.patience(), true, func(node string) string { return "a new pod cannot reach a pod on " + node }, "")
	if err == nil {
		err = p.admitOnly(ctx, probeLabels)
	}
	if err == nil {
		blocking := p.patience()
		if !p.Policies {
			blocking = settle / 5
		}
		err = p.awaitVisits(ctx, blocking, false, func(node string) string { return "a NetworkPolicy does not block on " + node }, hint)
	}
	if err == nil {
		err = p.admitOnly(ctx, visitorLabels)
	}
	if err == nil {
		err = p.awaitVisits(ctx, p.patience(), true, func(node string) string { return "a NetworkPolicy blocks a pod that it allows on " + node }, hint)
	}
	return "a NetworkPolicy blocks a pod, and then allows it, on " + p.everyNode(), err
}
