// Package metallb gives Services addresses from the file's pools, announced in layer 2.
package metallb

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

var (
	controllerImage = artifact.ImageName{Component: spec.ComponentMetalLB, Name: "controller"}
	speakerImage    = artifact.ImageName{Component: spec.ComponentMetalLB, Name: "speaker"}
)

// Build is an addon.Builder.
func Build(cluster *model.Cluster, picker *artifact.Picker) (addon.Addon, error) {
	release := addon.Open(picker, spec.ComponentMetalLB, "metallb-native.yaml")
	addon.Patch(release, "controller", func(deployment *appsv1.Deployment) error {
		deployment.Spec.Template.Spec.Tolerations = cluster.AnyNodeTolerations()
		return patchPod(&deployment.Spec.Template, picker, controllerImage)
	})
	addon.Patch(release, "speaker", func(set *appsv1.DaemonSet) error {
		addon.OnEveryNode(cluster, set)
		return patchPod(&set.Spec.Template, picker, speakerImage)
	})
	items, err := release.Items()
	// The speakers need a Secret that the controller makes, and the pools must pass its webhook.
	isSpeaker := func(item *unstructured.Unstructured) bool { return item.GetKind() == "DaemonSet" }
	speakers := slices.DeleteFunc(slices.Clone(items), func(item *unstructured.Unstructured) bool { return !isSpeaker(item) })
	gossip := model.Port{Protocol: "udp", Number: 7946, User: "MetalLB's speakers", On: model.Everyone, From: model.Everyone}
	return addon.Addon{
		Name: "metallb", Settings: pools(cluster.LoadBalancer.Pools),
		Ports:      []model.Port{model.TCP(7946, gossip.User, model.Everyone, model.Everyone), gossip, model.TCP(9120, "MetalLB's metrics", model.Everyone, model.Nobody)},
		NodeImages: []artifact.ImageName{speakerImage}, WorkloadImages: []artifact.ImageName{controllerImage},
		Stages: []addon.Stage{
			{Title: "Start MetalLB", Items: slices.DeleteFunc(items, isSpeaker)},
			{Title: "Start MetalLB's webhook", Task: firstCertificate{}},
			{Title: "Announce the address pools", Items: append(speakers, pools(cluster.LoadBalancer.Pools)...)},
		},
	}, err
}

func patchPod(pod *corev1.PodTemplateSpec, picker *artifact.Picker, image artifact.ImageName) error {
	container, err := addon.Container(pod, image.Name)
	if err != nil {
		return err
	}
	container.Image = picker.Reference(image)
	// Upstream waits ten seconds before it first asks.
	if probe := container.ReadinessProbe; probe != nil {
		probe.InitialDelaySeconds, probe.PeriodSeconds, probe.FailureThreshold = 0, 2, 15
	}
	return nil
}

// pools advertises the file's pools by name, so that pools made by hand stay the user's to announce.
func pools(list []spec.Pool) (items []*unstructured.Unstructured) {
	var names []string
	for _, pool := range list {
		var ranges []string
		for _, addresses := range pool.Addresses {
			ranges = append(ranges, addresses.String())
		}
		names, items = append(names, pool.Name), append(items, resource("IPAddressPool", pool.Name, "addresses", ranges))
	}
	return append(items, resource("L2Advertisement", "slipway", "ipAddressPools", names))
}

// resource is an object whose spec is one list.
func resource(kind, name, field string, values []string) *unstructured.Unstructured {
	item := new(unstructured.Unstructured)
	item.SetAPIVersion("metallb.io/v1beta1")
	item.SetKind(kind)
	item.SetNamespace("metallb-system")
	item.SetName(name)
	_ = unstructured.SetNestedStringSlice(item.Object, values, "spec", field) // it fails only where spec is no mapping
	return item
}
