package rules

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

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
				fmt.Sprintf("The object is defined differently at %s:%d.", earlier.File, earlier.Line), "Keep one definition. For a base and its overlays, list only the overlay under manifests."))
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
		known[referenceTo(object)] = true
	}
	for _, object := range in.Objects {
		if namespace := (reference{"Namespace", "", object.GetNamespace()}); !known[namespace] {
			known[namespace] = true
			findings = append(findings, about(object, Warning, "reference-missing",
				fmt.Sprintf("No manifest defines the Namespace %s, so apply creates it.", namespace.name), "If the name is right, nothing needs to change. Add a Namespace object to say so."))
		}
		for _, needed := range needs(object) {
			if !known[needed] {
				known[needed] = true
				findings = append(findings, about(object, Warning, "reference-missing",
					fmt.Sprintf("It needs the %s %s/%s, which no manifest defines.", needed.kind, needed.namespace, needed.name),
					fmt.Sprintf("Add the %s to the manifests, or correct its name or namespace.", needed.kind)))
			}
		}
	}
	return findings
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

func poolNotAdvertised(in Input) (findings Findings) {
	// Slipway advertises the file's own pools, by name.
	var names []string
	for _, pool := range in.LoadBalancer.Pools {
		names = append(names, pool.Name)
	}
	advertised, everyPool := slices.Clone(names), false
	var pools, advertisements []manifest.Object
	for _, object := range in.Objects {
		switch object.GroupVersionKind().GroupKind().String() {
		case "IPAddressPool.metallb.io":
			pools, names = append(pools, object), append(names, object.GetName())
		case "L2Advertisement.metallb.io", "BGPAdvertisement.metallb.io":
			advertisements = append(advertisements, object)
		}
	}
	for _, advertisement := range advertisements {
		named, _, _ := unstructured.NestedStringSlice(advertisement.Object, "spec", "ipAddressPools")
		_, bySelector, _ := unstructured.NestedFieldNoCopy(advertisement.Object, "spec", "ipAddressPoolSelectors")
		advertised, everyPool = append(advertised, named...), everyPool || len(named) == 0 || bySelector
		for _, name := range named {
			if !slices.Contains(names, name) {
				findings = append(findings, about(advertisement, Error, "pool-not-advertised",
					fmt.Sprintf("It advertises the pool %s, which does not exist.", name), "Name a pool of the cluster file or of an IPAddressPool."))
			}
		}
	}
	for _, pool := range pools {
		if !everyPool && !slices.Contains(advertised, pool.GetName()) {
			findings = append(findings, about(pool, Error, "pool-not-advertised",
				"Nothing advertises the pool, so its Services get addresses that nobody can reach.", "Add an L2Advertisement that names it, or move it to loadBalancer.pools."))
		}
	}
	return findings
}
