package traefik

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/model/modeltest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func TestDefinitionsAreDownloadedUnlessTheDistributionHasThem(t *testing.T) {
	for _, packaged := range [][]string{nil, {string(spec.ComponentGatewayAPI)}} {
		_, cluster := modeltest.New(t, "ingress: {gateway: true}\n")
		cluster.Packaged = packaged
		picker := new(artifact.Picker)
		if _, err := Build(cluster, picker); err != nil {
			t.Fatal(err)
		}
		if asked := picker.Asked(); !slices.Contains(asked, spec.ComponentTraefikCRDs) ||
			slices.Contains(asked, spec.ComponentGatewayAPI) != (packaged == nil) {
			t.Errorf("with %q packaged, it downloads %q", packaged, asked)
		}
	}
}

func TestPodCanBufferAndTakesOnlyOptionsOfItsRelease(t *testing.T) {
	for patch, strict := range map[int]bool{9: false, 12: true} {
		container := deployment(spec.Ingress{}, spec.Version{Major: 3, Minor: 7, Patch: patch}, "traefik").Spec.Template.Spec.Containers[0]
		if slices.Contains(container.Args, "--core.stricttlsoptions=true") != strict {
			t.Errorf("3.7.%d gets %q", patch, container.Args)
		}
		if !slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == "/tmp" && !m.ReadOnly }) {
			t.Errorf("it has no temporary folder: %+v", container.VolumeMounts)
		}
	}
}
