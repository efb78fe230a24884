package kube

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// All lists a kind in every namespace, page by page. Of Secrets and ConfigMaps it gives only the names.
func (r *Reader) All(ctx context.Context, kind schema.GroupVersionKind) (objects []manifest.Object, err error) {
	for next, more := "", true; more; more = next != "" {
		page := blankList(kind)
		if err := r.List(ctx, page, client.Limit(500), client.Continue(next)); err != nil {
			return nil, err
		}
		next = page.GetContinue()
		// Each item gets memory of its own, so that the page can go.
		if err := meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			objects = append(objects, manifest.Live(kind, item.(client.Object)))
			return nil
		}); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func blankList(kind schema.GroupVersionKind) (list client.ObjectList) {
	listKind := kind.GroupVersion().WithKind(kind.Kind + "List")
	if typed, err := scheme.Scheme.New(listKind); err != nil {
		list = new(unstructured.UnstructuredList)
	} else if kind.Kind == "Secret" || kind.Kind == "ConfigMap" {
		list = new(metav1.PartialObjectMetadataList)
	} else {
		list = typed.(client.ObjectList)
	}
	list.GetObjectKind().SetGroupVersionKind(listKind)
	return list
}
