package operation

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// UndefinedNamespaces creates the namespaces that objects use and that neither they nor the cluster define.
type UndefinedNamespaces []*unstructured.Unstructured

func (items UndefinedNamespaces) missing(ctx context.Context, api *kube.Reader) ([]string, error) {
	used := map[string]bool{}
	for _, item := range items {
		used[item.GetNamespace()] = true
	}
	defined := []string{"", metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}
	for _, item := range items {
		if item.GetKind() == "Namespace" {
			defined = append(defined, item.GetName())
		}
	}
	var live corev1.NamespaceList
	if api != nil {
		if err := kube.Retry(ctx, func(ctx context.Context) error { return api.List(ctx, &live) }); err != nil {
			return nil, err
		}
	}
	for _, namespace := range live.Items {
		defined = append(defined, namespace.Name)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(used)), func(name string) bool { return slices.Contains(defined, name) }), nil
}

// Pending implements kube.Task.
func (items UndefinedNamespaces) Pending(ctx context.Context, api *kube.Reader) (changes []plan.Change, err error) {
	missing, err := items.missing(ctx, api)
	for _, name := range missing {
		changes = append(changes, plan.Change{Action: plan.Create, Subject: "Namespace " + name})
	}
	return changes, err
}

// Apply implements kube.Task.
func (items UndefinedNamespaces) Apply(ctx context.Context, api *kube.Client) error {
	missing, err := items.missing(ctx, api.Reader)
	for _, name := range missing {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if err := kube.Retry(ctx, func(ctx context.Context) error { return client.IgnoreAlreadyExists(api.Create(ctx, namespace)) }); err != nil {
			return err
		}
	}
	return err
}
