// Package addon is what every add-on has in common: what it needs of nodes, and its objects in stages.
package addon

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Addon is a part of the cluster that runs in it.
type Addon struct {
	Name string
	// Settings are the objects that Slipway makes for it, and what it sets in upstream's.
	Settings []*unstructured.Unstructured
	// Ports are those that it listens on, on nodes.
	Ports []model.Port
	// Modules are the kernel modules that every node needs.
	Modules []string
	// NodeImages go to every node, and WorkloadImages to those that run workloads.
	NodeImages, WorkloadImages []artifact.ImageName
	// Stages are applied in order, each once the one before it is ready.
	Stages []Stage
}

// Stage is objects that are applied together. It is ready when its workloads are.
type Stage struct {
	Title string
	Items []*unstructured.Unstructured
	// Task is work in place of Items, or nil.
	Task kube.Task
	// Ready is a further condition, or nil.
	Ready func(context.Context, *kube.Reader) error
}

// Builder describes an add-on for one cluster.
type Builder func(*model.Cluster, *artifact.Picker) (Addon, error)

// Network is an add-on that is the pod network.
type Network struct {
	Build Builder
	// Traffic says what it sends between nodes, for people.
	Traffic func(spec.Network) string
	// Range finds its pod range in any cluster.
	Range facts.RangeFinder
	// Fixed says what the file changes of it that a live cluster cannot change. It is empty when there is nothing.
	Fixed func(context.Context, *kube.Reader, *model.Cluster) (string, error)
	// Runs reports whether a cluster has it as upstream's manifest installs it, and if so fills in its settings.
	Runs func(context.Context, *kube.Reader, *spec.Network) (bool, error)
	// Data are the files and folders that it makes on a node.
	Data []string
}

// Release is upstream's manifest, to be changed by small typed patches. It keeps its first error for Items.
type Release struct {
	name    string
	objects []manifest.Object
	err     error
}

// Open reads a component's manifest.
func Open(picker *artifact.Picker, component spec.Component, file string) *Release {
	objects, problems := manifest.Decode(file, picker.Text(component, file))
	release := &Release{file, objects, picker.Err()}
	if len(problems) > 0 {
		release.err = problems[0]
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
