package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

type reference struct{ kind, namespace, name string }

func namespaceOf(object manifest.Object) string { return cmp.Or(object.GetNamespace(), "default") }

func referenceTo(object manifest.Object) reference {
	if object.GetKind() == "Namespace" {
		return reference{"Namespace", "", object.GetName()}
	}
	return reference{object.GetKind(), namespaceOf(object), object.GetName()}
}

// definedTwice matters because each apply would set the object one way and then the other.
func definedTwice(in Input) (findings Findings) {
	first := map[reference]manifest.Object{}
	for _, object := range in.Objects {
		key := referenceTo(object)
		key.kind = object.GroupVersionKind().GroupKind().String()
		if earlier, twice := first[key]; !twice {
			first[key] = object
		} else if !manifest.Same(earlier, object) {
			findings = append(findings, about(object, Error, "invalid-value",
				fmt.Sprintf("The object is defined differently at %s:%d.", earlier.File, earlier.Line),
				"Keep one definition. For a base and its overlays, list only the overlay under manifests."))
		}
	}
	return findings
}

func referenceMissing(in Input) (findings Findings) {
	known := map[reference]bool{}
	for _, name := range []string{"", "default", "kube-system", "kube-public", "kube-node-lease"} {
		known[reference{"Namespace", "", name}] = true
	}
	known[reference{"Namespace", "", "metallb-system"}] = len(in.LoadBalancer.Pools) > 0
	for _, object := range in.Objects {
		if kind := object.GetKind(); kind == "Namespace" || kind == "Secret" || kind == "ConfigMap" {
			known[referenceTo(object)] = true
		}
	}
	// found has the place in findings of each thing that is missing.
	found := map[reference]int{}
	for _, object := range in.Objects {
		if namespace := (reference{"Namespace", "", object.GetNamespace()}); in.Live == nil && !known[namespace] {
			known[namespace] = true
			findings = append(findings, in.namespaceMissing(object))
		}
		if in.Live != nil && !mayStart(object) {
			continue
		}
		for _, needed := range needs(object) {
			if index, again := found[needed]; again {
				findings[index].stops = append(findings[index].stops, manifest.Title(object.Unstructured))
			} else if !known[needed] && in.canSee(needed.kind) {
				found[needed], findings = len(findings), append(findings, in.missing(object, needed))
			}
		}
	}
	return findings
}

func (in Input) namespaceMissing(object manifest.Object) Finding {
	if in.Path == "" {
		return about(object, Info, "reference-missing", fmt.Sprintf("No manifest defines the Namespace %s.", object.GetNamespace()),
			"Make sure that the cluster has it, or add a Namespace object.")
	}
	return about(object, Warning, "reference-missing", fmt.Sprintf("No manifest defines the Namespace %s, so apply creates it.", object.GetNamespace()),
		"If the name is right, nothing needs to change. Add a Namespace object to say so.")
}

// canSee is false for a kind that the API would not list.
func (in Input) canSee(kinds ...string) bool {
	return in.Live == nil || !slices.ContainsFunc(kinds, func(kind string) bool { return in.Live.Unread[kind] != "" })
}

// absent is how grave it is that an object is not there, and how to say so. Files may count on what a cluster has already.
func (in Input) absent() (Severity, string) {
	if in.Live != nil {
		return Error, "which does not exist"
	}
	return Warning, "which no manifest defines"
}

func (in Input) missing(object manifest.Object, needed reference) Finding {
	severity, which := in.absent()
	// Without a pull secret, public images still come.
	if pod := object.Pod(); pod != nil && needed.kind == "Secret" &&
		slices.Contains(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: needed.name}) {
		severity = Warning
	}
	return about(object, severity, "reference-missing", fmt.Sprintf("It needs the %s %s/%s, %s.", needed.kind, needed.namespace, needed.name, which),
		fmt.Sprintf("Create the %s, or correct its name or namespace.", needed.kind))
}

// mayStart is false for a live workload that is turned off, a pod that has ended, and one that its workload speaks for.
func mayStart(object manifest.Object) bool {
	switch typed := object.Typed.(type) {
	case *appsv1.Deployment:
		return ptr.Deref(typed.Spec.Replicas, 1) > 0
	case *appsv1.StatefulSet:
		return ptr.Deref(typed.Spec.Replicas, 1) > 0
	case *appsv1.DaemonSet:
		return typed.Status.DesiredNumberScheduled > 0
	case *corev1.Pod:
		kind, _, _ := strings.Cut(facts.WorkloadOf(typed), " ")
		return facts.Unready(typed) && !slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, kind)
	}
	return true
}

// needs lists the ConfigMaps and Secrets without which an object does not work.
func needs(object manifest.Object) (needed []reference) {
	add := func(kind, name string, optional *bool) {
		// Kubernetes puts kube-root-ca.crt in every namespace.
		if name != "" && name != "kube-root-ca.crt" && !ptr.Deref(optional, false) {
			needed = append(needed, reference{kind, namespaceOf(object), name})
		}
	}
	if ingress, ok := object.Typed.(*networkingv1.Ingress); ok {
		for _, tls := range ingress.Spec.TLS {
			add("Secret", tls.SecretName, nil)
		}
		for _, name := range authSecrets(ingress) {
			add("Secret", name, nil)
		}
	}
	pod := object.Pod()
	if pod == nil {
		return needed
	}
	for _, secret := range pod.Spec.ImagePullSecrets {
		add("Secret", secret.Name, nil)
	}
	for _, volume := range pod.Spec.Volumes {
		if source := volume.ConfigMap; source != nil {
			add("ConfigMap", source.Name, source.Optional)
		}
		if source := volume.Secret; source != nil {
			add("Secret", source.SecretName, source.Optional)
		}
		for _, projection := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			if source := projection.ConfigMap; source != nil {
				add("ConfigMap", source.Name, source.Optional)
			}
			if source := projection.Secret; source != nil {
				add("Secret", source.Name, source.Optional)
			}
		}
	}
	for _, container := range manifest.Containers(pod) {
		for _, from := range container.EnvFrom {
			if source := from.ConfigMapRef; source != nil {
				add("ConfigMap", source.Name, source.Optional)
			}
			if source := from.SecretRef; source != nil {
				add("Secret", source.Name, source.Optional)
			}
		}
		for _, variable := range container.Env {
			from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
			if source := from.ConfigMapKeyRef; source != nil {
				add("ConfigMap", source.Name, source.Optional)
			}
			if source := from.SecretKeyRef; source != nil {
				add("Secret", source.Name, source.Optional)
			}
		}
	}
	return needed
}
