package catalog

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/spec"
)

func TestMinorReleaseGetsItsNewestKnownPatch(t *testing.T) {
	for _, release := range Get().Releases {
		for name, full := range map[spec.Component]spec.Version{
			spec.ComponentKubernetes: release.Kubernetes, spec.ComponentEtcd: release.Versions[spec.ComponentEtcd],
		} {
			if got, err := PatchOf(name, spec.Version{Major: full.Major, Minor: full.Minor, MinorOnly: true}); got != full || err != nil {
				t.Errorf("%s: got %s (%v), want %s", name, got, err, full)
			}
		}
	}
	if _, err := PatchOf(spec.ComponentRunc, spec.Version{Major: 9, MinorOnly: true}); err == nil ||
		!strings.Contains(err.Error(), "runc 9.0; write the full version") {
		t.Errorf("an unknown minor release gave %v", err)
	}
}

func TestVersionOfImage(t *testing.T) {
	for reference, want := range map[string]string{
		"gcr.io/etcd-development/etcd:v3.6.20": "3.6.20",
		"mirror.test:5000/etcd:3.5.21-0":       "3.5.21",
		"mirror.test/etcd:v3.6.1@sha256:0a":    "3.6.1",
		"mirror.test/etcd-backup:v3.6.9":       "0.0.0",
		"etcd":                                 "0.0.0",
	} {
		if got := VersionOfImage(spec.ComponentEtcd, reference).String(); got != want {
			t.Errorf("%s: got %s, want %s", reference, got, want)
		}
	}
}
