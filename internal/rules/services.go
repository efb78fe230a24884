package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// serviceSelectors holds selector-matches-nothing and target-port-unknown, which both start from a Service's pods.
func serviceSelectors(in Input) (findings Findings) {
	workloads := map[string][]manifest.Object{}
	for _, object := range in.Objects {
		if object.Pod() != nil {
			workloads[namespaceOf(object)] = append(workloads[namespaceOf(object)], object)
		}
	}
	for _, object := range in.Objects {
		service, ok := object.Typed.(*corev1.Service)
		if !ok || len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName {
			continue
		}
		selector, candidates := labels.SelectorFromValidatedSet(service.Spec.Selector), workloads[namespaceOf(object)]
		selected := slices.DeleteFunc(slices.Clone(candidates), func(w manifest.Object) bool { return !selector.Matches(labels.Set(w.Pod().Labels)) })
		if len(selected) == 0 {
			findings = append(findings, selectsNothing(object, service.Spec.Selector, candidates))
			continue
		}
		names := portNames(selected)
		for _, port := range service.Spec.Ports {
			if port.TargetPort.Type == intstr.String && port.TargetPort.StrVal != "" && !slices.Contains(names, port.TargetPort.StrVal) {
				findings = append(findings, about(object, Error, "target-port-unknown",
					fmt.Sprintf("Port %d targets the name %q, and the selected containers name only %q.", port.Port, port.TargetPort.StrVal, names),
					"Use one of those names or the port's number, or name the container's port."))
			}
		}
	}
	return findings
}

func portNames(workloads []manifest.Object) (names []string) {
	for _, workload := range workloads {
		for _, container := range manifest.Containers(workload.Pod()) {
			for _, port := range container.Ports {
				if port.Name != "" {
					names = append(names, port.Name)
				}
			}
		}
	}
	return names
}

func selectsNothing(service manifest.Object, selector labels.Set, workloads []manifest.Object) Finding {
	for _, workload := range workloads {
		if wanted, actual, ok := nearMiss(selector, workload.Pod().Labels); ok {
			return about(service, Error, "selector-matches-nothing",
				fmt.Sprintf("The selector has %s, but the pods of %s have %s.", wanted, manifest.Title(workload.Unstructured), actual),
				fmt.Sprintf("Change the selector to %s.", actual))
		}
	}
	return about(service, Warning, "selector-matches-nothing",
		fmt.Sprintf("No pod in the manifests for the namespace %s has the labels %s.", namespaceOf(service), selector),
		"Correct the selector or the namespace, unless something else makes these pods.")
}

// nearMiss finds a selector that pod's labels would satisfy but for typos, and returns both spellings.
func nearMiss(selector, pod labels.Set) (wanted, actual labels.Set, ok bool) {
	wanted, actual = labels.Set{}, labels.Set{}
	podKeys := slices.Sorted(maps.Keys(pod))
	for key, value := range selector {
		if pod.Has(key) && pod[key] == value {
			continue
		}
		found := slices.IndexFunc(podKeys, func(k string) bool {
			return k == key && isTypo(value, pod[k]) || pod[k] == value && isTypo(key, k)
		})
		if found < 0 {
			return nil, nil, false
		}
		wanted[key], actual[podKeys[found]] = value, pod[podKeys[found]]
	}
	return wanted, actual, true
}

func isTypo(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	if a == b {
		return true
	}
	// v1 and v2, or app1 and app2, are different things on purpose.
	shortest := min(len(a), len(b))
	if shortest < 3 || max(len(a), len(b)) > 317 || strings.TrimRightFunc(a, unicode.IsDigit) == strings.TrimRightFunc(b, unicode.IsDigit) {
		return false
	}
	distance := levenshtein.ComputeDistance(a, b)
	swapped := slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
	return distance == 1 || distance == 2 && (swapped || shortest >= 8)
}

func ingressBackendMissing(in Input) (findings Findings) {
	services := map[reference]*corev1.Service{}
	for _, object := range in.Objects {
		if service, ok := object.Typed.(*corev1.Service); ok {
			services[referenceTo(object)] = service
		}
	}
	for _, object := range in.Objects {
		for _, backend := range backends(object) {
			service := services[reference{"Service", namespaceOf(object), backend.Name}]
			if service == nil {
				findings = append(findings, about(object, Warning, "ingress-backend-missing",
					fmt.Sprintf("It routes to the Service %s/%s, which no manifest defines.", namespaceOf(object), backend.Name), "Add the Service, or correct its name or namespace."))
				continue
			}
			var ports []string
			for _, port := range service.Spec.Ports {
				ports = append(ports, fmt.Sprint(port.Port))
				if port.Name != "" {
					ports = append(ports, port.Name)
				}
			}
			wanted := backend.Port.Name
			if wanted == "" {
				wanted = fmt.Sprint(backend.Port.Number)
			}
			if service.Spec.Type != corev1.ServiceTypeExternalName && !slices.Contains(ports, wanted) {
				findings = append(findings, about(object, Error, "ingress-backend-missing",
					fmt.Sprintf("It routes to port %s of the Service %s, which has only: %s.", wanted, backend.Name, strings.Join(ports, ", ")), "Use the Service's port, not the container's."))
			}
		}
	}
	return findings
}

func backends(object manifest.Object) (list []networkingv1.IngressServiceBackend) {
	ingress, ok := object.Typed.(*networkingv1.Ingress)
	if !ok {
		return nil
	}
	add := func(backend *networkingv1.IngressBackend) {
		if backend != nil && backend.Service != nil && !slices.Contains(list, *backend.Service) {
			list = append(list, *backend.Service)
		}
	}
	add(ingress.Spec.DefaultBackend)
	for _, rule := range ingress.Spec.Rules {
		if rule.HTTP != nil {
			for _, path := range rule.HTTP.Paths {
				add(&path.Backend)
			}
		}
	}
	return list
}
