// Package certmanager issues and renews the user's certificates.
package certmanager

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/chart"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const name = "cert-manager"

type part struct {
	Image struct {
		Repository string `json:"repository"`
		Tag        string `json:"tag"`
	} `json:"image"`
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}

type toggle struct {
	Enabled bool `json:"enabled"`
}

// values are the chart's. The controller's own stand at the top.
type values struct {
	part
	Webhook  part   `json:"webhook"`
	Injector part   `json:"cainjector"`
	Solver   part   `json:"acmesolver"`
	CRDs     toggle `json:"crds"`
	Check    toggle `json:"startupapicheck"`
}

// Extra is cert-manager.
var Extra = addon.Extra{Build: build, Sign: addon.Named("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "certificates.cert-manager.io")}

// build renders the chart, as upstream publishes no checksum of its plain manifest.
// That makes no Helm release, so the objects come and go as those of any add-on.
func build(cluster *model.Cluster, picker *artifact.Picker) (addon.Addon, error) {
	built := addon.Addon{Name: name}
	partOf := func(job string, tolerations []corev1.Toleration) (p part) {
		image := artifact.ImageName{Component: spec.ComponentCertManager, Name: job}
		reference := picker.Reference(image)
		colon := max(0, strings.LastIndex(reference, ":"))
		p.Image.Repository, p.Image.Tag, p.Tolerations = reference[:colon], strings.TrimPrefix(reference[colon:], ":"), tolerations
		built.WorkloadImages = append(built.WorkloadImages, image)
		return p
	}
	anywhere := cluster.AnyNodeTolerations()
	text, err := yaml.Marshal(values{
		part: partOf("controller", anywhere), Webhook: partOf("webhook", anywhere), Injector: partOf("cainjector", anywhere),
		Solver: partOf("acmesolver", nil), CRDs: toggle{true},
	})
	archive := picker.Text(spec.ComponentCertManager, artifact.ChartFile)
	if err != nil || archive == nil {
		return built, err
	}
	objects, err := chart.FromArchive(spec.Chart{Name: name, Namespace: name, Values: spec.Patch(text)}, archive).Render(cluster.Version)
	items := []*unstructured.Unstructured{addon.Named("v1", "Namespace", "", name)}
	for _, object := range objects {
		items = append(items, object.Unstructured)
	}
	built.Stages = []addon.Stage{{Title: "Start cert-manager", Items: items, Ready: addon.Trusts(name + "-webhook")}}
	return built, err
}
