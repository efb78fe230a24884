package workflow

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	op "github.com/slipway-k8s/slipway/internal/operation"
)

func applyManifests(want desired.Cluster) op.Phase {
	items := userItems(want)
	return op.If(len(items) > 0, op.Seq(
		op.InCluster("Create the namespaces that the manifests use and do not define", op.UndefinedNamespaces(items)),
		op.InCluster("Apply the manifests", kube.Objects{Items: items, Private: true}),
	))
}

func userItems(want desired.Cluster) (items []*unstructured.Unstructured) {
	seen := map[string]bool{}
	for _, object := range want.Objects {
		// One that is there twice has the same content, or validation would have refused it.
		if key := object.GetAPIVersion() + " " + manifest.Title(object.Unstructured); !seen[key] {
			seen[key] = true
			items = append(items, object.Unstructured)
		}
	}
	return items
}

// needsAddons is false for an object that no add-on defines, judges, serves or holds, which can start beside them.
func needsAddons(want desired.Cluster, object manifest.Object) bool {
	var needs bool
	switch typed := object.Typed.(type) {
	case nil:
		needs = true
	case *corev1.Service:
		// It could take the address that the ingress is to get.
		needs = typed.Spec.Type == corev1.ServiceTypeLoadBalancer
	case *networkingv1.Ingress:
		// It gets the default class only when it is created.
		needs = typed.Spec.IngressClassName == nil
	}
	return needs || slices.ContainsFunc(want.OnTop, func(part addon.Addon) bool { return part.Concerns(object.Unstructured) })
}

func looksLikeNetwork(object manifest.Object) bool {
	set, ok := object.Typed.(*appsv1.DaemonSet)
	return ok && set.Spec.Template.Spec.HostNetwork
}
