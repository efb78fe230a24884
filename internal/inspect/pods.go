package inspect

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
)

func containerOf(container corev1.Container, startedAs, definition string) Component {
	component := Component{Name: container.Name, StartedAs: startedAs, Program: container.Image, Definition: definition, Settings: []Setting{}}
	component.addFlags(slices.Concat(container.Command, container.Args), func(string, string) string { return definition })
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			component.set(variable.Name, variable.Value, definition)
		}
	}
	return component
}

// staticPods reads the kubelet's folder. running has the names of the host's processes, so no runtime or API need answer.
func staticPods(ctx context.Context, machine host.Reader, services []Component, running []string) (components []Component, err error) {
	folder := ""
	for _, service := range services {
		folder = cmp.Or(folder, service.get("--pod-manifest-path"), service.get("staticPodPath"))
	}
	if folder == "" {
		return nil, nil
	}
	paths, err := machine.List(ctx, folder)
	if err != nil {
		return nil, err
	}
	texts, err := machine.Read(ctx, paths...)
	for _, name := range paths {
		var pod corev1.Pod
		// The kubelet passes over what is no pod, too.
		if yaml.Unmarshal([]byte(texts[name]), &pod) != nil {
			continue
		}
		for _, container := range pod.Spec.Containers {
			component := containerOf(container, StaticPod, name)
			// The kernel keeps 15 characters of a process's name.
			program := path.Base(append(slices.Clone(container.Command), container.Name)[0])
			component.Running = slices.Contains(running, program[:min(len(program), 15)])
			if err := component.addConfigs(ctx, machine, func(inside string) string { return hostPath(&pod, container, inside) }); err != nil {
				return components, err
			}
			components = append(components, component)
		}
	}
	return components, err
}

func volumeOf(pod *corev1.Pod, mount corev1.VolumeMount) corev1.Volume {
	if index := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }); index >= 0 {
		return pod.Spec.Volumes[index]
	}
	return corev1.Volume{}
}

func hostPath(pod *corev1.Pod, container corev1.Container, inside string) string {
	for _, mount := range container.VolumeMounts {
		if rest, ok := strings.CutPrefix(inside+"/", strings.TrimSuffix(mount.MountPath, "/")+"/"); ok && volumeOf(pod, mount).HostPath != nil {
			return path.Join(volumeOf(pod, mount).HostPath.Path, rest)
		}
	}
	return ""
}

// managedComponents are the cluster's own pods that the API starts, by node. Applications are left out.
func managedComponents(ctx context.Context, api *kube.Reader, live *facts.Cluster) map[string][]Component {
	byNode, configs := map[string][]Component{}, map[client.ObjectKey]*corev1.ConfigMap{}
	for _, pod := range live.Pods() {
		workload := facts.WorkloadOf(pod)
		kind, _, _ := strings.Cut(workload, " ")
		if !facts.IsSystem(pod) || kind != "DaemonSet" && kind != "Deployment" || pod.DeletionTimestamp != nil {
			continue
		}
		for _, container := range pod.Spec.Containers {
			component := containerOf(container, kind, workload)
			component.Running = kube.PodReady(pod)
			// Names such as controller say little without their namespace.
			if pod.Namespace != "kube-system" && pod.Namespace != component.Name {
				component.Name = pod.Namespace + "/" + component.Name
			}
			for _, mount := range container.VolumeMounts {
				if source := volumeOf(pod, mount).ConfigMap; source != nil {
					key := client.ObjectKey{Namespace: pod.Namespace, Name: source.Name}
					if configs[key] == nil {
						configs[key] = new(corev1.ConfigMap)
						_ = api.Get(ctx, key, configs[key]) // doctor names one that is missing or may not be read
					}
					component.addConfigMap(configs[key])
				}
			}
			if !slices.ContainsFunc(byNode[pod.Spec.NodeName], func(c Component) bool { return c.Name == component.Name && c.Definition == workload }) {
				byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName], component)
			}
		}
	}
	return byNode
}

func (c *Component) addConfigMap(config *corev1.ConfigMap) {
	for _, name := range slices.Sorted(maps.Keys(config.Data)) {
		if !strings.Contains(name, "kubeconfig") {
			flatten(name, config.Data[name], func(key, value string) {
				c.set(key, value, "ConfigMap "+config.Namespace+"/"+config.Name+", key "+name)
			})
		}
	}
}
