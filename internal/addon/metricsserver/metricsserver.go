// Package metricsserver serves 'kubectl top' and the autoscalers. It checks each kubelet's certificate.
package metricsserver

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const name = "metrics-server"

var (
	metricsAPI = addon.Named("apiregistration.k8s.io/v1", "APIService", "", "v1beta1.metrics.k8s.io")
	image      = artifact.Only(spec.ComponentMetricsServer)
	// Upstream's release adds this with kustomize. Its parts are taken from the source, where a checksum can be had.
	podLabels = map[string]string{"k8s-app": name}
)

// Extra is metrics-server.
var Extra = addon.Extra{Build: build, Sign: metricsAPI}

func build(cluster *model.Cluster, picker *artifact.Picker) (addon.Addon, error) {
	release := addon.Open(picker, spec.ComponentMetricsServer, "deployment.yaml", "service.yaml", "rbac.yaml", "apiservice.yaml")
	addon.Patch(release, name, func(service *corev1.Service) error {
		service.Spec.Selector = podLabels
		return nil
	})
	addon.Patch(release, name, func(deployment *appsv1.Deployment) error {
		pod := &deployment.Spec.Template
		deployment.Spec.Selector, pod.Labels, pod.Spec.Tolerations = &metav1.LabelSelector{MatchLabels: podLabels}, podLabels, cluster.AnyNodeTolerations()
		server, err := addon.SetImage(pod, name, picker.Reference(image))
		if err == nil {
			addon.AskEarly(server)
		}
		return err
	})
	items, err := release.Items()
	// While an API is registered and does not answer, no namespace can be deleted.
	api, others := addon.Split(items, "APIService")
	return addon.Addon{Name: name, SignedKubelets: true, WorkloadImages: []artifact.ImageName{image}, Stages: []addon.Stage{
		{Title: "Start metrics-server", Items: others},
		{Title: "Register the metrics API", Items: api, Ready: addon.Holds(metricsAPI, "Available")},
	}}, err
}
