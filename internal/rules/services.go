package rules

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// serviceSelectors holds selector-matches-nothing and target-port-unknown, which both start from a Service's pods.
func serviceSelectors(in Input) (findings Findings) {
	if !in.canSee("Pod") {
		return nil
	}
	index := manifest.NewIndex(in.Objects)
	for _, object := range in.Objects {
		service, ok := object.Typed.(*corev1.Service)
		if !ok || len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName {
			continue
		}
		selected := index.Select(namespaceOf(object), service.Spec.Selector)
		if len(selected) == 0 {
			findings = append(findings, in.selectsNothing(object, service.Spec.Selector, index))
			continue
		}
		names := distinct(portNames(selected))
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

func (in Input) selectsNothing(service manifest.Object, selector labels.Set, index manifest.Index) Finding {
	for _, workload := range suspects(namespaceOf(service), selector, index) {
		wanted, actual, ok := nearMiss(selector, workload.Pod().Labels)
		if !ok {
			continue
		}
		finding := about(service, Error, "selector-matches-nothing",
			fmt.Sprintf("The selector has %s, but the pods of %s have %s.", wanted, manifest.Title(workload.Unstructured), actual),
			fmt.Sprintf("Change the selector to %s.", actual))
		if in.Live == nil {
			return finding
		}
		corrected := maps.Clone(selector)
		maps.DeleteFunc(corrected, func(key, _ string) bool { return wanted.Has(key) })
		text, _ := json.Marshal(labels.Merge(corrected, actual)) // the API admits no quote in a label
		return finding.run(`kubectl -n %s patch service %s --type=json -p '[{"op":"replace","path":"/spec/selector","value":%s}]'`,
			service.GetNamespace(), service.GetName(), text)
	}
	return about(service, Warning, "selector-matches-nothing",
		fmt.Sprintf("No pod or workload in the namespace %s has the labels %s.", namespaceOf(service), selector),
		"Correct the selector or the namespace, unless something else makes these pods.")
}

// suspects could be a near miss. Such a one has every pair of the selector or a typo of it, so the rarest pair is enough to go by.
func suspects(namespace string, selector labels.Set, index manifest.Index) (fewest []manifest.Object) {
	for i, key := range slices.Sorted(maps.Keys(selector)) {
		found := index.Where(namespace, func(k, v string) bool {
			return k == key && isTypo(selector[key], v) || v == selector[key] && isTypo(key, k)
		})
		if i == 0 || len(found) < len(fewest) {
			fewest = found
		}
	}
	return fewest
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
	if len(a) > len(b)+2 || len(b) > len(a)+2 {
		return false
	}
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
	sorted := func(text string) []byte { return slices.Sorted(slices.Values([]byte(text))) }
	return distance == 1 || distance == 2 && (shortest >= 8 || slices.Equal(sorted(a), sorted(b)))
}
