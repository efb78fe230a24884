package workflow

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/manifest"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/state"
)

// A cluster enforces NetworkPolicy or refuses it. It never holds one that does nothing.

const newBundleFix = "Make a new bundle with 'slipway bundle create', and apply that."

// reviewPolicies notes the policies that start to block, and refuses a run after which one would do nothing.
func reviewPolicies(graph *op.Graph) error {
	now, want := graph.Now, graph.Want
	switch enforcer := parts.EnforcerOf(want.Cluster); {
	case enforcer == nil:
	case !want.Picker.Has(enforcer.Component):
		if reason := whyEnforcerIsNeeded(now.Addons.Policies, enforcer, policiesIn(want.Objects)); reason != "" {
			return want.Unsupported("network.cni", reason, newBundleFix)
		}
	case !want.IsLimited():
		noteEnforcement(graph, enforcer)
		return checkWindowsPods(now, want)
	}
	return nil
}

func noteEnforcement(graph *op.Graph, enforcer *addon.Enforcer) {
	if names := policyNames(graph.Now.Addons.Policies.Unenforced()); names != "" {
		graph.Note("%s will enforce NetworkPolicies that block nothing now: %s. Check that they allow what your pods need.", enforcer.Component, names)
	}
}

// whyEnforcerIsNeeded is empty when a run can do without it. planned are the policies that the run would apply.
func whyEnforcerIsNeeded(live state.Policies, enforcer *addon.Enforcer, planned []networkingv1.NetworkPolicy) string {
	if live.Enforced {
		return fmt.Sprintf("The bundle has no %s, which enforces this cluster's NetworkPolicies.", enforcer.Component)
	}
	if names := policyNames(slices.Concat(live.Objects, planned)); names != "" {
		return fmt.Sprintf("The bundle has no %s, so these NetworkPolicies would block nothing: %s.", enforcer.Component, names)
	}
	return ""
}

// checkWindowsPods finds what the API would have refused, as the successor of such a pod could not start.
func checkWindowsPods(now state.Cluster, want desired.Cluster) error {
	var pods []corev1.Pod
	for _, h := range now.Hosts.Where((*state.Host).IsWindows) {
		pods = append(pods, now.Pods[h.Name]...)
	}
	isolating := slicesx.Filter(now.Addons.Policies.Objects, func(policy networkingv1.NetworkPolicy) bool { return isolatesAny(policy, pods) })
	if len(isolating) == 0 {
		return nil
	}
	return want.Unsupported("network.cni",
		"These NetworkPolicies select Windows pods, and with flannel nothing enforces them there: "+policyNames(isolating)+".",
		"Narrow their podSelector with kubectl and in your manifests, or delete them. For policies on Windows, make a cluster with Calico.")
}

func isolatesAny(policy networkingv1.NetworkPolicy, pods []corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
	return err == nil && slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		return pod.Namespace == policy.Namespace && !pod.Spec.HostNetwork && !ended && selector.Matches(labels.Set(pod.Labels))
	})
}

func policyNames(policies []networkingv1.NetworkPolicy) string {
	names := slicesx.Map(policies, func(policy networkingv1.NetworkPolicy) string { return policy.Namespace + "/" + policy.Name })
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}

func policiesIn(objects []manifest.Object) (policies []networkingv1.NetworkPolicy) {
	for _, object := range objects {
		if policy, ok := object.Typed.(*networkingv1.NetworkPolicy); ok {
			policies = append(policies, *policy)
		}
	}
	return policies
}

// withoutEnforcer lets a restore end with a bundle that lacks the enforcer, which only an apply may refuse.
// It gives the objects that must stay if the backup has them.
func withoutEnforcer(want desired.Cluster) (_ desired.Cluster, keep []*unstructured.Unstructured) {
	enforcer := parts.EnforcerOf(want.Cluster)
	if enforcer == nil || want.Picker.Has(enforcer.Component) {
		return want, nil
	}
	// The manifests may have policies that the backup lacks.
	if len(policiesIn(want.Objects)) > 0 {
		want.Stack = new(*want.Stack)
		want.PodNetwork.Stages = slicesx.Map(want.PodNetwork.Stages, func(stage addon.Stage) addon.Stage {
			_, stage.Items = addon.Split(stage.Items, enforcer.Refusal.GetKind())
			return stage
		})
	}
	return want, append(slices.Clone(enforcer.Rights), enforcer.Workload)
}
