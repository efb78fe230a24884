package catalog

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/golden"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// No test can reach these, so a change to any of them must show in review.
func TestEveryAddress(t *testing.T) {
	var list strings.Builder
	for _, release := range Get().Releases {
		var lines []string
		for _, platform := range []artifact.Platform{"linux/amd64", "linux/arm64", artifact.WindowsPlatform(20348)} {
			for _, entry := range Get().Components {
				component, err := Resolve(entry.Name, map[spec.Component]spec.Version{spec.ComponentKubernetes: release.Kubernetes}, platform)
				// For another minor release, the file names the version.
				if entry.Name == spec.ComponentK3s && component.Version.IsZero() && release.Kubernetes != Get().Default {
					continue
				}
				if err != nil || component.Version.IsZero() {
					t.Fatalf("%s has no %s: %v", release.Kubernetes, entry.Name, err)
				}
				for _, file := range component.Files {
					if file.IsManifest() && file.Pins[component.Version].Validate() != nil {
						t.Errorf("%s has no checksum", file.URL)
					}
					lines = append(lines, strings.Join(append([]string{file.URL}, file.Members...), " "), cmp.Or(file.Checksums, file.URL))
				}
				for _, image := range component.Images {
					lines = append(lines, image.Reference)
				}
				if component.Chart != "" {
					lines = append(lines, fmt.Sprint(component.Chart, ":v", component.Version))
				}
			}
		}
		fmt.Fprintf(&list, "# %s\n%s\n", release.Kubernetes, strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), "\n"))
	}
	golden.Expect(t, "testdata/addresses.txt", list.String())
}

func TestAnyPatchOfAKnownMinor(t *testing.T) {
	for text, want := range map[string]string{
		"1.35.99": "https://dl.k8s.io/release/v1.35.99/bin/linux/arm64/kubeadm", "1.32.9": "does not know", "2.35.0": "does not know",
	} {
		version, _ := spec.ParseVersion(text)
		if got, err := Resolve(spec.ComponentKubernetes, map[spec.Component]spec.Version{spec.ComponentKubernetes: version},
			"linux/arm64"); !strings.Contains(fmt.Sprint(got, err), want) {
			t.Errorf("%s gave %v, %v", text, got, err)
		}
	}
}

func TestManualHasEveryPattern(t *testing.T) {
	const path, head = "../../docs/downloads.md", "| Component | Addresses and images | Checked against |\n|---|---|---|\n"
	page, _ := os.ReadFile(path) // Expect reports it
	text, _, _ := strings.Cut(string(page), head)
	text += head
	for _, component := range Get().Components {
		var patterns []string
		for _, file := range slices.Concat(component.Files, component.Windows.Files) {
			patterns = append(patterns, "`"+file.URL+"`")
		}
		for _, image := range slices.Compact(slices.Concat(component.Images, component.Windows.Images)) {
			patterns = append(patterns, "`"+image.Reference+"`")
		}
		if component.Chart != "" {
			patterns = append(patterns, "`"+component.Chart+":v{version}`")
		}
		text += fmt.Sprintf("| %s | %s | %s |\n", component.Name, strings.Join(patterns, "<br>"), component.CheckedAgainst)
	}
	golden.Expect(t, path, text)
}
