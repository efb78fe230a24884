package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Absent gives the items that the cluster lacks or is deleting. One that names no namespace is looked for in namespace.
// It reads only names, with one request a kind.
func (r *Reader) Absent(ctx context.Context, items []*unstructured.Unstructured, namespace string) ([]*unstructured.Unstructured, error) {
	present := map[schema.GroupVersionKind]map[client.ObjectKey]bool{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, item := range items {
		kind, names := item.GroupVersionKind(), map[client.ObjectKey]bool{}
		if present[kind] != nil {
			continue
		}
		present[kind] = names
		group.Go(func() error {
			found, err := r.Names(ctx, kind, metav1.NamespaceAll)
			if err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
				return fmt.Errorf("list the kind %s: %w", kind.Kind, err)
			}
			for _, object := range found {
				names[client.ObjectKeyFromObject(&object)] = object.DeletionTimestamp == nil
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(items), func(item *unstructured.Unstructured) bool {
		names, name := present[item.GroupVersionKind()], item.GetName()
		// A Job may be deleted once it has ended, and a kind outside namespaces ignores the one that its manifest gives.
		return item.GetKind() == "Job" || name == "" || names[client.ObjectKey{Name: name}] ||
			names[client.ObjectKey{Namespace: cmp.Or(item.GetNamespace(), namespace), Name: name}]
	}), nil
}

// Exists reports whether the cluster has an object. A nil Reader has none.
func (r *Reader) Exists(ctx context.Context, item *unstructured.Unstructured) (bool, error) {
	if r == nil {
		return false, nil
	}
	err := Retry(ctx, func(ctx context.Context) error { return r.Get(ctx, client.ObjectKeyFromObject(item), item.DeepCopy()) })
	return err == nil, client.IgnoreNotFound(err)
}
