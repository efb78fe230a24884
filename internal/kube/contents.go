package kube

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Names lists the objects of a kind without their content, in one namespace or with none in all.
func (r *Reader) Names(ctx context.Context, kind schema.GroupVersionKind, namespace string) ([]metav1.PartialObjectMetadata, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err := r.List(ctx, &list, client.InNamespace(namespace))
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(kind)
	}
	return list.Items, err
}

// Contents lists all that would be deleted with a namespace.
func (r *Reader) Contents(ctx context.Context, namespace string) (objects []metav1.PartialObjectMetadata, err error) {
	groups, err := discovery.NewDiscoveryClient(r.core.RESTClient()).ServerPreferredNamespacedResources()
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		for _, resource := range group.APIResources {
			if !slices.Contains(resource.Verbs, "delete") || !slices.Contains(resource.Verbs, "list") {
				continue
			}
			found, err := r.Names(ctx, schema.FromAPIVersionAndKind(group.GroupVersion, resource.Kind), namespace)
			if objects = append(objects, found...); err != nil {
				return nil, err
			}
		}
	}
	return objects, nil
}
