// Package metallb gives Services addresses from the file's pools, announced in layer 2 or with BGP.
package metallb

import (
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/kube"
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
		for i := range set.Spec.Template.Spec.Containers {
			addon.BypassProxy(cluster, &set.Spec.Template.Spec.Containers[i])
		}
		return patchPod(&set.Spec.Template, picker, speakerImage)
	})
	items, err := release.Items()
	running, definitions := addon.Split(items, "Deployment", "DaemonSet", "ValidatingWebhookConfiguration")
	settings := slices.Concat(pools(cluster.LoadBalancer.Pools), peers(cluster.LoadBalancer.BGP))
	passwords, passwordsErr := kube.FromTyped(secrets(cluster.LoadBalancer.BGP)...)
	gossip := model.Port{Protocol: "udp", Number: 7946, User: "MetalLB's speakers", On: model.Everyone, From: model.Everyone}
	return addon.Addon{
		Name: "metallb", Settings: settings,
		Ports: []model.Port{model.TCP(7946, gossip.User, model.Everyone, model.Everyone), gossip,
			model.TCP(9120, "MetalLB's metrics", model.Everyone, model.Nobody)},
		NodeImages: []artifact.ImageName{speakerImage}, WorkloadImages: []artifact.ImageName{controllerImage},
		Stages: []addon.Stage{
			{Title: "Define MetalLB", Items: definitions, Early: true},
			{Title: "Make the key of MetalLB's speakers", Task: gossipKey{}, Early: true},
			{Title: "Start MetalLB", Items: running},
			{Title: "Start MetalLB's webhook", Task: firstCertificate{}},
			{Title: "Announce the address pools", Items: slices.Concat(passwords, settings)},
		},
	}, errors.Join(err, passwordsErr)
}

func patchPod(pod *corev1.PodTemplateSpec, picker *artifact.Picker, image artifact.ImageName) error {
	container, err := addon.SetImage(pod, image.Name, picker.Reference(image))
	if err == nil {
		addon.AskEarly(container)
	}
	return err
}
