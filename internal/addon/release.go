package addon

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Release is upstream's manifest, to be changed by small typed patches. It keeps its first error for Items.
type Release struct {
	name    string
	objects []manifest.Object
	err     error
}

// Open reads a component's manifests.
func Open(picker *artifact.Picker, component spec.Component, files ...string) *Release {
	release := &Release{name: files[0]}
	for _, file := range files {
		objects, problems := manifest.Decode(file, picker.Text(component, file))
		if release.objects, release.err = append(release.objects, objects...), cmp.Or(release.err, picker.Err()); len(problems) > 0 {
			release.err = problems[0]
		}
	}
	return release
}

// Patch changes the object of that type and name.
func Patch[Object runtime.Object](r *Release, name string, change func(Object) error) {
	for i, object := range r.objects {
		typed, ok := object.Typed.(Object)
		if !ok || object.GetName() != name || r.err != nil {
			continue
		}
		var items []*unstructured.Unstructured
		if r.err = change(typed); r.err == nil {
			items, r.err = kube.FromTyped(typed)
		}
		if r.err == nil {
			r.objects[i].Unstructured = items[0]
		}
		return
	}
	// With no bundle there is no manifest.
	if r.err == nil && len(r.objects) > 0 {
		r.err = fmt.Errorf("it has no %T named %s", *new(Object), name)
	}
}

// Items are the objects as patched.
func (r *Release) Items() (items []*unstructured.Unstructured, err error) {
	if r.err != nil {
		return nil, fmt.Errorf("the manifest %s is not as this Slipway expects: %w", r.name, r.err)
	}
	for _, object := range r.objects {
		items = append(items, object.Unstructured)
	}
	return items, nil
}

// Container finds one of a pod's containers, init containers included.
func Container(pod *corev1.PodTemplateSpec, name string) (*corev1.Container, error) {
	for _, container := range manifest.Containers(pod) {
		if container.Name == name {
			return container, nil
		}
	}
	return nil, fmt.Errorf("it has no container named %s", name)
}

// OnEveryNode lets a DaemonSet past the file's taints.
func OnEveryNode(cluster *model.Cluster, set *appsv1.DaemonSet) {
	set.Spec.Template.Spec.Tolerations = append(set.Spec.Template.Spec.Tolerations, cluster.EveryNodeTolerations()...)
}

// SetImage gives one of a pod's containers its image, and returns that container.
func SetImage(pod *corev1.PodTemplateSpec, name, reference string) (*corev1.Container, error) {
	container, err := Container(pod, name)
	if err == nil {
		container.Image = reference
	}
	return container, err
}

// AskEarly is for a readiness probe with which upstream waits many seconds before it first asks.
func AskEarly(container *corev1.Container) {
	if probe := container.ReadinessProbe; probe != nil {
		probe.InitialDelaySeconds, probe.PeriodSeconds, probe.FailureThreshold = 0, 2, 15
	}
}

// Split gives the items of some kinds, and the others.
func Split(items []*unstructured.Unstructured, kinds ...string) (chosen, others []*unstructured.Unstructured) {
	for _, item := range items {
		if slices.Contains(kinds, item.GetKind()) {
			chosen = append(chosen, item)
		} else {
			others = append(others, item)
		}
	}
	return chosen, others
}

// BypassProxy sends a container on the host's network to the API's endpoint. On a new node, the Service's address leads nowhere until kube-proxy has started.
func BypassProxy(cluster *model.Cluster, container *corev1.Container) {
	if endpoint := cluster.ControlPlane.Endpoint; endpoint.Host != "" {
		container.Env = append(container.Env, corev1.EnvVar{Name: "KUBERNETES_SERVICE_HOST", Value: endpoint.Host},
			corev1.EnvVar{Name: "KUBERNETES_SERVICE_PORT", Value: strconv.Itoa(endpoint.Port)})
	}
}
