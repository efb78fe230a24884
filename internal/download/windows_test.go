package download

import (
	"fmt"
	"strings"
	"testing"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func TestFlanneldIsCheckedAgainstItsRelease(t *testing.T) {
	for sum, want := range map[string]string{
		`"sha256:` + sumOf("MZ") + `"`: "flanneld.exe windows(10.0.26100)/amd64", `"sha256:` + sumOf("other") + `"`: "should have", "null": "has no checksum",
	} {
		m := newMirror(t)
		m.files["/github.com/flannel-io/flannel/releases/download/v0.28.4/flanneld.exe"] = "MZ"
		m.files["/api.github.com/repos/flannel-io/flannel/releases/tags/v0.28.4"] = fmt.Sprintf(`{"assets": [{"name": "flanneld-amd64", `+
			`"digest": "sha256:%s"}, {"name": "flanneld.exe", "digest": %s}]}`, sumOf("ELF"), sum)
		source, err := m.client.Supply(t.Context(), artifact.Wants{
			Components: []spec.Component{spec.ComponentFlannel, spec.ComponentRunc}, Platforms: []artifact.Platform{artifact.WindowsPlatform(26100)},
			Versions: map[spec.Component]spec.Version{spec.ComponentKubernetes: {Major: 1, Minor: 36}, spec.ComponentFlannel: {Minor: 28, Patch: 4}},
		})
		if got := fmt.Sprint(source, err); !strings.Contains(got, want) {
			t.Errorf("with the digest %s: %s", sum, got)
		}
	}
}

func TestImagesFitTheBuild(t *testing.T) {
	for version, want := range map[string][2]int{"10.0.17763.1": {0, 0}, "10.0.20348.2": {2, 1}, "10.0.26100.3": {0, 2}, "": {1, 1}} {
		built := oci.Platform{OS: "windows", Architecture: "amd64", OSVersion: version}
		if got := [2]int{fit(built, artifact.WindowsPlatform(20348)), fit(built, artifact.WindowsPlatform(26100))}; got != want ||
			fit(built, "linux/amd64") != 0 {
			t.Errorf("an image for %q fits %v", version, got)
		}
	}
}
