package verify

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/kube"
)

const visitorName = "visitor"

var visitorLabels = map[string]string{"app.kubernetes.io/name": visitorName}

// visitor is a second pod, as no policy stands between a pod and itself.
func (p *probes) visitor() *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: p.inside(visitorName), Spec: p.servers().Spec.Template.Spec}
	pod.Labels, pod.Spec.NodeName = visitorLabels, p.pods[0].Spec.NodeName
	return pod
}

// policy keeps everyone from the probes but those that it names.
func (p *probes) policy(allowed map[string]string) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{ObjectMeta: p.inside(probeName), Spec: networkingv1.NetworkPolicySpec{
		PodSelector: metav1.LabelSelector{MatchLabels: probeLabels}, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		Ingress: []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{MatchLabels: allowed}}}}},
	}}
}

// networkPolicy comes last, as it cuts the probes off.
func (p *probes) networkPolicy(ctx context.Context) (string, error) {
	if p.NoPolicies != "" {
		return "", skip(p.NoPolicies)
	}
	visitor, server := p.visitor(), p.pods[len(p.pods)-1]
	// after makes an object, and waits until the visitor's question ends as it then should.
	after := func(object runtime.Object, answered bool, patience time.Duration, fault error) error {
		items, err := kube.FromTyped(object)
		if err == nil {
			err = kube.Objects{Items: items}.Apply(ctx, p.API)
		}
		if err == nil {
			err = p.API.AwaitWorkloads(ctx, settle, items)
		}
		if err != nil {
			return err
		}
		return await.Until(ctx, patience, func(ctx context.Context) error {
			output, err := p.API.Exec(ctx, visitor, "sh", "-c", fetchScript+"; true", "sh", server.Status.PodIP+":8080")
			if err == nil && (strings.TrimSpace(output) == p.mark) != answered {
				return fault
			}
			return err
		})
	}
	patience, notBlocked := settle, errors.New("a NetworkPolicy does not block; read the log of the pod network on "+server.Spec.NodeName)
	if !p.Policies {
		patience, notBlocked = settle/5, skip("the pod network enforces no NetworkPolicy")
	}
	err := after(visitor, true, settle, errors.New("a new pod cannot reach a pod on "+server.Spec.NodeName))
	if err == nil {
		err = after(p.policy(probeLabels), false, patience, notBlocked)
	}
	if err == nil {
		err = after(p.policy(visitorLabels), true, settle, errors.New("a NetworkPolicy blocks a pod that it allows; read the log of the pod network on "+server.Spec.NodeName))
	}
	return "a NetworkPolicy blocks a pod, and then allows it", err
}
