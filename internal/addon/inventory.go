package addon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Entry is an object that Slipway made for an add-on.
type Entry struct {
	Addon      string `json:"addon"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

func (e Entry) object() *unstructured.Unstructured {
	return Named(e.APIVersion, e.Kind, e.Namespace, e.Name)
}

// is holds across versions of a kind.
func (e Entry) is(object client.Object) bool {
	return e.Name == object.GetName() && e.Namespace == object.GetNamespace() &&
		schema.FromAPIVersionAndKind(e.APIVersion, e.Kind).GroupKind() == object.GetObjectKind().GroupVersionKind().GroupKind()
}

// replacedBy is true for a workload whose add-on now runs it as another kind. The add-on deletes it once that one serves.
func (e Entry) replacedBy(item *unstructured.Unstructured) bool {
	kinds := []string{"Deployment", "DaemonSet"}
	return e.Name == item.GetName() && e.Namespace == item.GetNamespace() && slices.Contains(kinds, e.Kind) && slices.Contains(kinds, item.GetKind())
}

var inventoryName = metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "slipway-addons"}

// Recorded is the cluster's own list of those objects. It is nil before the first run has got that far.
func Recorded(ctx context.Context, api *kube.Reader) (entries []Entry, err error) {
	if api == nil {
		return nil, nil
	}
	list := &corev1.ConfigMap{ObjectMeta: inventoryName}
	if err := kube.Retry(ctx, func(ctx context.Context) error { return api.Get(ctx, client.ObjectKeyFromObject(list), list) }); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if list.Data["apiVersion"] != spec.APIVersion || yaml.Unmarshal([]byte(list.Data["objects"]), &entries) != nil {
		return nil, fmt.Errorf("the ConfigMap %s/%s is damaged or from a later Slipway; this one reads %s", list.Namespace, list.Name, spec.APIVersion)
	}
	return entries, nil
}

// Expected names the objects that a cluster with the add-on has: those recorded for it, and those that the file names.
// Its other objects depend on the release that was installed, which only the record knows.
func (a Addon) Expected(recorded []Entry) (items []*unstructured.Unstructured) {
	for _, entry := range recorded {
		if entry.Addon == a.Name {
			items = append(items, entry.object())
		}
	}
	for _, stage := range a.Stages {
		named, _ := Split(stage.Items, "IPAddressPool", "BGPPeer", "Gateway")
		items = append(items, named...)
	}
	return items
}

// Inventory is the task of deleting the objects that the add-ons no longer have, and recording those that they are about to get.
type Inventory struct {
	Addons []Addon
	// Claimed are the user's manifests. What has moved there stays.
	Claimed []*unstructured.Unstructured
}

func (v Inventory) wanted() (entries []Entry, items []*unstructured.Unstructured) {
	entries = []Entry{}
	for _, part := range v.Addons {
		for _, stage := range part.Stages {
			for _, item := range stage.Items {
				entries, items = append(entries, Entry{part.Name, item.GetAPIVersion(), item.GetKind(), item.GetNamespace(), item.GetName()}),
					append(items, item)
			}
		}
	}
	return entries, items
}

// stale gives what is to go, users before what they use, and the changes that say so.
func (v Inventory) stale(ctx context.Context, api *kube.Reader) (doomed []*unstructured.Unstructured, changes []plan.Change, err error) {
	recorded, err := Recorded(ctx, api)
	wanted, items := v.wanted()
	if err != nil || recorded != nil && slices.Equal(recorded, wanted) {
		return nil, nil, err
	}
	for _, entry := range slices.Backward(recorded) {
		if slices.ContainsFunc(items, entry.replacedBy) ||
			slices.ContainsFunc(slices.Concat(items, v.Claimed), func(item *unstructured.Unstructured) bool { return entry.is(item) }) {
			continue
		}
		object := entry.object()
		if reason := whyKeep(ctx, api, object, recorded); reason != "" {
			changes = append(changes, plan.Change{Action: plan.Run, Subject: "leave " + manifest.Title(object) + " to you, as " + reason})
		} else {
			doomed, changes = append(doomed, object), append(changes, plan.Change{Action: plan.Delete, Subject: manifest.Title(object)})
		}
	}
	// Once a webhook's pods are gone, it refuses everything.
	slices.SortStableFunc(doomed, func(a, b *unstructured.Unstructured) int {
		return strings.Count(b.GetKind(), "Webhook") - strings.Count(a.GetKind(), "Webhook")
	})
	return doomed, append(changes, plan.Change{Action: plan.Run,
		Subject: "list the add-ons' objects in ConfigMap " + inventoryName.Namespace + "/" + inventoryName.Name}), nil
}

const helmRelease = "meta.helm.sh/release-name"

// whyKeep is empty unless a Namespace or CustomResourceDefinition may hold something of the user's.
func whyKeep(ctx context.Context, api *kube.Reader, object *unstructured.Unstructured, own []Entry) string {
	var inside []metav1.PartialObjectMetadata
	var err error
	switch object.GetKind() {
	case "Namespace":
		inside, err = api.Contents(ctx, object.GetName())
	case "CustomResourceDefinition":
		live := object.DeepCopy()
		if api.Get(ctx, client.ObjectKeyFromObject(live), live) == nil && live.GetAnnotations()[helmRelease] != "" {
			return "the Helm release " + live.GetAnnotations()[helmRelease] + " has it too"
		}
		inside, err = instances(ctx, api, object.DeepCopy())
	}
	if err != nil {
		return "what it holds cannot be seen"
	}
	for _, found := range inside {
		if !madeByCluster(&found) && !slices.ContainsFunc(own, func(e Entry) bool { return e.is(&found) }) {
			return "it holds " + found.Kind + " " + strings.TrimPrefix(found.Namespace+"/"+found.Name, "/")
		}
	}
	return ""
}

func instances(ctx context.Context, api *kube.Reader, definition *unstructured.Unstructured) ([]metav1.PartialObjectMetadata, error) {
	if err := api.Get(ctx, client.ObjectKeyFromObject(definition), definition); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	// The API has checked the shape of these.
	group, _, _ := unstructured.NestedString(definition.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "kind")
	versions, _, _ := unstructured.NestedStringSlice(definition.Object, "status", "storedVersions")
	return api.Names(ctx, schema.GroupVersionKind{Group: group, Version: cmp.Or(versions...), Kind: kind}, "")
}

// madeByCluster is true for what controllers make, and would make again.
func madeByCluster(object *metav1.PartialObjectMetadata) bool {
	return len(object.OwnerReferences) > 0 || slices.Contains([]string{"Event", "Endpoints", "Lease", "ConfigurationState"}, object.Kind) ||
		slices.Contains([]string{"ServiceAccount default", "ConfigMap kube-root-ca.crt"}, object.Kind+" "+object.Name)
}

// Pending implements kube.Task.
func (v Inventory) Pending(ctx context.Context, api *kube.Reader) ([]plan.Change, error) {
	_, changes, err := v.stale(ctx, api)
	return changes, err
}

// Apply implements kube.Task.
func (v Inventory) Apply(ctx context.Context, api *kube.Client) error {
	doomed, _, err := v.stale(ctx, api.Reader)
	if err != nil {
		return err
	}
	// Each is waited for, as a later stage may make one of the same name.
	err = await.Until(ctx, 5*time.Minute, func(ctx context.Context) (reason error) {
		doomed = slices.DeleteFunc(doomed, func(object *unstructured.Unstructured) bool {
			err := api.Delete(ctx, object.DeepCopy(), client.PropagationPolicy(metav1.DeletePropagationBackground))
			gone := err != nil && (client.IgnoreNotFound(err) == nil || meta.IsNoMatchError(err))
			if !gone {
				reason = fmt.Errorf("%s is not gone: %w", manifest.Title(object), cmp.Or(err, errStays))
			}
			return gone
		})
		return reason
	})
	if err != nil {
		return err
	}
	wanted, _ := v.wanted()
	text, err := yaml.Marshal(wanted)
	if err != nil {
		return err
	}
	items, err := kube.FromTyped(&corev1.ConfigMap{ObjectMeta: inventoryName, Data: map[string]string{"apiVersion": spec.APIVersion, "objects": string(text)}})
	if err != nil {
		return err
	}
	return kube.Objects{Items: items}.Apply(ctx, api)
}

var errStays = errors.New("see its finalizers with kubectl")
