package impact

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/plan"
)

var (
	dataLine     = regexp.MustCompile(`(?m)^[-+](?:data|binaryData)\.([^:]+): `)
	templateLine = regexp.MustCompile(`(?m)^[-+]spec\.template\.`)
)

// placed is the title of a namespaced object, whose manifest may have left its namespace out.
func placed(title string) string {
	if strings.Contains(title, "/") {
		return title
	}
	return strings.Replace(title, " ", " "+metav1.NamespaceDefault+"/", 1)
}

// changedData has, by the title of a Secret or ConfigMap, the keys that change.
func (w Work) changedData() map[string][]string {
	keys := map[string][]string{}
	for _, change := range w.Changes {
		if kind, _, _ := strings.Cut(change.Subject, " "); change.Action != plan.Update || kind != "Secret" && kind != "ConfigMap" {
			continue
		}
		for _, match := range dataLine.FindAllStringSubmatch(change.Diff, -1) {
			keys[placed(change.Subject)] = append(keys[placed(change.Subject)], match[1])
		}
	}
	return keys
}

// staleReaders names the workloads that go on with the old data, as the plan gives them no new pods.
func (w Work) staleReaders(pods []*corev1.Pod) (notes []string) {
	changed, rolled, readers := w.changedData(), map[string]bool{}, map[string]map[string]bool{}
	for _, change := range w.Changes {
		if templateLine.MatchString(change.Diff) {
			rolled[placed(change.Subject)] = true
		}
	}
	for title := range changed {
		readers[title] = map[string]bool{}
	}
	for _, pod := range pods {
		workload := facts.WorkloadOf(pod)
		if rolled[workload] || pod.Status.Phase != corev1.PodRunning || strings.HasPrefix(workload, "Job ") {
			continue
		}
		for _, read := range readOnce(&pod.Spec) {
			title := read.kind + " " + pod.Namespace + "/" + read.name
			if keys := changed[title]; len(keys) > 0 && (read.key == "" || slices.Contains(keys, read.key)) {
				readers[title][workload] = true
			}
		}
	}
	for _, title := range slices.Sorted(maps.Keys(readers)) {
		notes = append(notes, naming("These keep the old values of "+title+" until their pods restart: ", readers[title])...)
	}
	return notes
}

// source is one key of a Secret or ConfigMap, or all of them.
type source struct{ kind, name, key string }

// readOnce is what a pod's containers get only as they start: variables, and mounts with a subPath. The kubelet updates other mounts.
func readOnce(pod *corev1.PodSpec) (sources []source) {
	for _, container := range pod.Containers {
		for _, from := range container.EnvFrom {
			if from.SecretRef != nil {
				sources = append(sources, source{"Secret", from.SecretRef.Name, ""})
			} else if from.ConfigMapRef != nil {
				sources = append(sources, source{"ConfigMap", from.ConfigMapRef.Name, ""})
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				sources = append(sources, source{"Secret", from.SecretKeyRef.Name, from.SecretKeyRef.Key})
			} else if from != nil && from.ConfigMapKeyRef != nil {
				sources = append(sources, source{"ConfigMap", from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Key})
			}
		}
		for _, mount := range container.VolumeMounts {
			if index := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }); index >= 0 && mount.SubPath != "" {
				sources = append(sources, mounted(pod.Volumes[index], mount.SubPath)...)
			}
		}
	}
	return sources
}

func mounted(volume corev1.Volume, subPath string) (sources []source) {
	add := func(kind, name string, items []corev1.KeyToPath) {
		if len(items) == 0 {
			sources = append(sources, source{kind, name, subPath})
		}
		for _, item := range items {
			if item.Path == subPath || strings.HasPrefix(item.Path, subPath+"/") {
				sources = append(sources, source{kind, name, item.Key})
			}
		}
	}
	switch {
	case volume.Secret != nil:
		add("Secret", volume.Secret.SecretName, volume.Secret.Items)
	case volume.ConfigMap != nil:
		add("ConfigMap", volume.ConfigMap.Name, volume.ConfigMap.Items)
	case volume.Projected != nil:
		for _, part := range volume.Projected.Sources {
			if part.Secret != nil {
				add("Secret", part.Secret.Name, part.Secret.Items)
			} else if part.ConfigMap != nil {
				add("ConfigMap", part.ConfigMap.Name, part.ConfigMap.Items)
			}
		}
	}
	return sources
}
