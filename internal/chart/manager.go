package chart

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	helmkube "helm.sh/helm/v4/pkg/kube"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// fieldManager is that of the helm command, so that a later 'helm upgrade' meets no conflict. The library's default is the running program's name.
const fieldManager = "helm"

// managerLabel is on a release whose objects have fieldManager. Helm copies it to later revisions.
const managerLabel = "slipway/field-manager"

func init() { helmkube.ManagedFieldsManager = fieldManager }

// handOver gives fieldManager the fields that Slipway has applied under its own name. It changes no value, so nothing restarts and no hook runs.
func (i Install) handOver(ctx context.Context, api *kube.Client, helm *action.Configuration, last revision) error {
	history, err := helm.Releases.History(i.Name)
	if err != nil {
		return err
	}
	// After a failed upgrade, the live objects are of more than one revision.
	seen := map[string]bool{}
	for _, found := range history {
		for document := range strings.SplitSeq(found.(*helmrelease.Release).Manifest, "\n---") { // it is that in this storage
			var object metav1.PartialObjectMetadata
			if err := yaml.Unmarshal([]byte(document), &object); err != nil {
				return err
			}
			if key := fmt.Sprint(object.TypeMeta, object.Namespace, "/", object.Name); object.Name != "" && !seen[key] {
				seen[key] = true
				if err := i.handOverObject(ctx, api, &object); err != nil {
					return fmt.Errorf("give Helm the fields of %s %s: %w", object.Kind, object.Name, err)
				}
			}
		}
	}
	record := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: i.Namespace, Name: fmt.Sprintf("sh.helm.release.v1.%s.v%d", i.Name, last.number)}}
	return kube.Edit(ctx, api, record, func(live *corev1.Secret) { metav1.SetMetaDataLabel(&live.ObjectMeta, managerLabel, fieldManager) })
}

func (i Install) handOverObject(ctx context.Context, api *kube.Client, named *metav1.PartialObjectMetadata) error {
	object := new(unstructured.Unstructured)
	object.SetGroupVersionKind(named.GroupVersionKind())
	object.SetName(named.Name)
	// The client drops the namespace for a kind that has none.
	if object.SetNamespace(named.Namespace); named.Namespace == "" {
		object.SetNamespace(i.Namespace)
	}
	var mergeErr error
	err := kube.Edit(ctx, api, object, func(live *unstructured.Unstructured) {
		// One that Slipway's manifests have taken over since is no longer the release's.
		if live.GetAnnotations()["meta.helm.sh/release-name"] == i.Name {
			var entries []metav1.ManagedFieldsEntry
			if entries, mergeErr = handedOver(live.GetManagedFields()); mergeErr == nil {
				live.SetManagedFields(entries)
			}
		}
	})
	if err == nil || meta.IsNoMatchError(err) {
		return mergeErr
	}
	return err
}

// handedOver merges the entries of Helm's library into one. Such an entry owns the release's annotation, which tells it from one of Slipway's manifests.
func handedOver(entries []metav1.ManagedFieldsEntry) (kept []metav1.ManagedFieldsEntry, _ error) {
	var merged *metav1.ManagedFieldsEntry
	fields := fieldpath.NewSet()
	for _, entry := range entries {
		own := strings.HasPrefix(strings.ToLower(entry.Manager), kube.Slipway) ||
			slices.Contains([]string{fieldManager, filepath.Base(os.Args[0])}, entry.Manager)
		set := fieldpath.NewSet()
		if own && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil {
			if err := set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())); err != nil {
				return nil, err
			}
		}
		if set.Has(fieldpath.MakePathOrDie("metadata", "annotations", "meta.helm.sh/release-name")) {
			merged, fields = &entry, fields.Union(set)
		} else {
			kept = append(kept, entry)
		}
	}
	if merged == nil {
		return entries, nil
	}
	text, err := fields.ToJSON()
	merged.Manager, merged.FieldsV1 = fieldManager, metav1.NewFieldsV1(string(text))
	return append(kept, *merged), err
}
