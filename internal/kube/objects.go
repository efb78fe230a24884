package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Objects is the Task of having objects in the cluster, by server-side apply. It never deletes one.
type Objects struct {
	Items []*unstructured.Unstructured
	// Private is for the user's objects, where any text may be a secret. They have a field manager of their own.
	Private bool
}

// FromTyped turns objects of the built-in kinds into items.
func FromTyped(objects ...runtime.Object) ([]*unstructured.Unstructured, error) {
	var items []*unstructured.Unstructured
	for _, object := range objects {
		kind, err := apiutil.GVKForObject(object, scheme.Scheme)
		if err != nil {
			return nil, err
		}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return nil, err
		}
		delete(content, "status")
		item := &unstructured.Unstructured{Object: content}
		item.SetGroupVersionKind(kind)
		items = append(items, item)
	}
	return items, nil
}

// kindOrder has first what others need. Other kinds follow at "", and webhooks last, as they refuse everything until they run.
var kindOrder = []string{
	"Namespace", "CustomResourceDefinition", "PriorityClass", "RuntimeClass", "StorageClass", "IngressClass", "ResourceQuota", "LimitRange", "NetworkPolicy",
	"ServiceAccount", "ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding", "Secret", "ConfigMap", "PersistentVolume", "PersistentVolumeClaim",
	"Service", "DaemonSet", "Deployment", "StatefulSet", "", "APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

func (o Objects) ordered() []*unstructured.Unstructured {
	rank := func(item *unstructured.Unstructured) int {
		if index := slices.Index(kindOrder, item.GetKind()); index >= 0 {
			return index
		}
		return slices.Index(kindOrder, "")
	}
	return slices.SortedStableFunc(slices.Values(o.Items), func(a, b *unstructured.Unstructured) int { return rank(a) - rank(b) })
}

// placed is a copy of an item in the namespace where kubectl would put it.
func (r *Reader) placed(item *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	item = item.DeepCopy()
	namespaced, err := r.dryRun.IsObjectNamespaced(item)
	if !namespaced {
		item.SetNamespace("")
	} else if item.GetNamespace() == "" {
		item.SetNamespace(metav1.NamespaceDefault)
	}
	// A manifest saved from another cluster has these, and the API would refuse them.
	for _, field := range []string{"resourceVersion", "uid", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(item.Object, "metadata", field)
	}
	foldStringData(item)
	return item, err
}

func (o Objects) owner() string {
	if o.Private {
		return Slipway + "-manifests"
	}
	return Slipway
}

// apply leaves in item what the server made of it.
func (o Objects) apply(ctx context.Context, writer client.Writer, item *unstructured.Unstructured) error {
	return writer.Apply(ctx, client.ApplyConfigurationFromUnstructured(item), client.FieldOwner(o.owner()), client.ForceOwnership)
}

// Pending implements Task.
func (o Objects) Pending(ctx context.Context, cluster *Reader) ([]plan.Change, error) {
	items := o.ordered()
	changes := make([]plan.Change, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, item := range items {
		group.Go(func() error {
			return about(item, cluster.masked(Retry(ctx, func(ctx context.Context) (err error) {
				changes[i], err = o.preview(ctx, cluster, item)
				return err
			})))
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(changes, func(c plan.Change) bool { return c.Action == "" }), err
}

// preview gives the zero Change for an object that is as it should be.
func (o Objects) preview(ctx context.Context, cluster *Reader, item *unstructured.Unstructured) (plan.Change, error) {
	change := plan.Change{Action: plan.Create, Subject: manifest.Title(item)}
	if cluster == nil {
		return change, nil
	}
	wanted, err := cluster.placed(item)
	live := new(unstructured.Unstructured)
	live.SetGroupVersionKind(item.GroupVersionKind())
	if err == nil {
		err = cluster.Get(ctx, client.ObjectKeyFromObject(wanted), live)
	}
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return change, nil
	}
	if err != nil {
		return change, err
	}
	change.Action = plan.Update
	dropped := droppedText(live, wanted, o.owner())
	err = o.apply(ctx, cluster.dryRun, wanted)
	removeKeys(wanted, dropped)
	if err != nil && transient(err) && ctx.Err() == nil {
		// The webhook that is down may be one that this plan repairs.
		change.Subject += " (the API cannot preview it now)"
		return change, nil
	}
	if change.Diff = diff(live, wanted, o.Private); err != nil || change.Diff != "" {
		return change, err
	}
	return plan.Change{}, nil
}

// Apply implements Task. The server ignores an apply that changes nothing.
func (o Objects) Apply(ctx context.Context, cluster *Client) error {
	var definitions []*unstructured.Unstructured
	for _, item := range o.ordered() {
		if item.GetKind() == "CustomResourceDefinition" {
			definitions = append(definitions, item)
		} else if err := cluster.awaitKinds(ctx, definitions); err != nil {
			return err
		} else {
			definitions = nil
		}
		err := Retry(ctx, func(ctx context.Context) error {
			placed, err := cluster.placed(item)
			if err == nil {
				err = cluster.claimStringData(ctx, placed, o.owner())
			}
			if err != nil {
				return err
			}
			return o.apply(ctx, cluster.Writer, placed)
		})
		if err != nil {
			return about(item, cluster.masked(err))
		}
	}
	return cluster.awaitKinds(ctx, definitions)
}

// awaitKinds returns once the API serves the kinds that CustomResourceDefinitions define.
func (r *Reader) awaitKinds(ctx context.Context, definitions []*unstructured.Unstructured) error {
	for _, item := range definitions {
		var definition apiextensionsv1.CustomResourceDefinition
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &definition); err != nil {
			return err
		}
		kind := schema.GroupKind{Group: definition.Spec.Group, Kind: definition.Spec.Names.Kind}
		for _, version := range definition.Spec.Versions {
			if !version.Served {
				continue
			}
			err := await.Until(ctx, time.Minute, func(context.Context) error {
				_, err := r.dryRun.RESTMapper().RESTMapping(kind, version.Name)
				return err
			})
			if err != nil {
				return fmt.Errorf("%s is not served: %w; see its status with kubectl", manifest.Title(item), err)
			}
		}
	}
	return nil
}

func about(item *unstructured.Unstructured, err error) error {
	switch {
	case err == nil:
		return nil
	case meta.IsNoMatchError(err):
		return fmt.Errorf("%s: the cluster has no kind %s in %s; add its CustomResourceDefinition to the manifests, or correct the name",
			manifest.Title(item), item.GetKind(), item.GetAPIVersion())
	}
	return fmt.Errorf("%s: %w", manifest.Title(item), err)
}

// masked is for the answer to an apply, in which the server or a webhook may quote the object. r may be nil.
func (r *Reader) masked(err error) error {
	if r == nil || !errors.As(err, new(*apierrors.StatusError)) {
		return err
	}
	return maskedError{err, r.Secrets.Foreign(err.Error())}
}

type maskedError struct {
	cause error
	text  string
}

func (e maskedError) Error() string { return e.text }

func (e maskedError) Unwrap() error { return e.cause }
