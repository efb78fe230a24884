// Package runtimeclass lets a pod ask for Windows with one line.
package runtimeclass

import (
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node/windows"
)

func class(name string) *nodev1.RuntimeClass {
	taint := model.WindowsTaint
	return &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Handler: windows.Handler, Scheduling: &nodev1.Scheduling{
		NodeSelector: map[string]string{corev1.LabelOSStable: string(corev1.Windows)},
		Tolerations:  []corev1.Toleration{{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}},
	}}
}

// Build has a class for any Windows node, and one for each release, as an image may run on only one.
func Build(*model.Cluster, *artifact.Picker) (addon.Addon, error) {
	classes := []runtime.Object{class("windows")}
	for _, release := range artifact.WindowsReleases {
		own := class("windows-" + release.Name)
		own.Scheduling.NodeSelector[corev1.LabelWindowsBuild] = artifact.WindowsVersion(release.Build)
		classes = append(classes, own)
	}
	items, err := kube.FromTyped(classes...)
	return addon.Addon{Name: "windows", Settings: items, Stages: []addon.Stage{{Title: "Add the RuntimeClasses for Windows", Items: items}}}, err
}
