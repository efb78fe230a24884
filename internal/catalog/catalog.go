// Package catalog is the releases that Slipway knows, and where upstream publishes them.
package catalog

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/opencontainers/go-digest"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/catalog/entries"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Catalog is catalog.yaml.
type Catalog struct {
	Default spec.Version `json:"default"`
	// Releases are the oldest first.
	Releases   []Release   `json:"releases"`
	Components []Component `json:"components"`
}

// Release is a minor release of Kubernetes, and what goes with it.
type Release struct {
	// Kubernetes is the newest patch that is known. Any other is taken too.
	Kubernetes spec.Version                    `json:"kubernetes"`
	EndOfLife  string                          `json:"endOfLife"`
	Versions   map[spec.Component]spec.Version `json:"versions"`
}

// Component says where a project publishes its releases.
type Component struct {
	Name spec.Component `json:"name"`
	// ChosenBy is the key of the cluster file that can name it: addons or network.cni.
	ChosenBy string `json:"chosenBy,omitempty"`
	// Version is zero where it depends on that of Kubernetes.
	Version        spec.Version `json:"version,omitzero"`
	CheckedAgainst string       `json:"checkedAgainst"`
	Files          []File       `json:"files,omitempty"`
	Images         []Image      `json:"images,omitempty"`
	// Windows is what such a host gets in place of Files and Images.
	Windows struct {
		Files  []File  `json:"files,omitempty"`
		Images []Image `json:"images,omitempty"`
	} `json:"windows,omitzero"`
	// Chart is the oci:// address of its Helm chart, whose tag is its version with a v.
	Chart string `json:"chart,omitempty"`
}

// File is a program, an archive of programs or a manifest.
type File struct {
	URL string `json:"url"`
	// Checksums is the file beside it that has its SHA-256 sum, or the address at which GitHub describes the release.
	Checksums string `json:"checksums,omitempty"`
	// Pins are for a manifest, of which upstream publishes no sum. Each is that of the file in the release's source.
	Pins map[spec.Version]digest.Digest `json:"pins,omitempty"`
	// Name defaults to the end of URL.
	Name string `json:"name,omitempty"`
	// Members are patterns for the programs in a gzipped tar.
	Members []string `json:"members,omitempty"`
}

// IsManifest is true for a file that is the same on every platform.
func (f File) IsManifest() bool { return f.Checksums == "" }

// Image is one of a component's images.
type Image struct {
	Name      string `json:"name"`
	Reference string `json:"reference"`
}

// Get gives the catalogue. The caller must not change it.
var Get = sync.OnceValue(func() (c Catalog) {
	if err := yaml.UnmarshalStrict(entries.Text, &c); err != nil {
		panic(err)
	}
	for _, release := range c.Releases {
		for _, component := range c.Components {
			if !component.Version.IsZero() {
				release.Versions[component.Name] = component.Version
			}
		}
	}
	return c
})

// ReleaseOf finds the minor release of a version.
func ReleaseOf(version spec.Version) (Release, bool) {
	releases := Get().Releases
	index := slices.IndexFunc(releases, func(r Release) bool {
		return r.Kubernetes.Major == version.Major && r.Kubernetes.Minor == version.Minor
	})
	return releases[max(0, index)], index >= 0
}

// Span is the oldest and the newest minor release, for messages.
func Span() (oldest, newest int) {
	releases := Get().Releases
	return releases[0].Kubernetes.Minor, releases[len(releases)-1].Kubernetes.Minor
}

// Resolve gives a component with its version and every address filled in. asked has the version of Kubernetes, and any others that the file asks for.
func Resolve(name spec.Component, asked map[spec.Component]spec.Version, platform artifact.Platform) (Component, error) {
	release, known := ReleaseOf(asked[spec.ComponentKubernetes])
	index := slices.IndexFunc(Get().Components, func(c Component) bool { return c.Name == name })
	if !known || index < 0 {
		return Component{}, fmt.Errorf("this Slipway does not know which %s goes with Kubernetes %s; see 'slipway versions'",
			name, asked[spec.ComponentKubernetes])
	}
	component := Get().Components[index]
	var err error
	if component.Version, err = PatchOf(name, cmp.Or(asked[name], release.Versions[name])); err != nil {
		return Component{}, err
	}
	if platform.IsWindows() {
		component.Files, component.Images = component.Windows.Files, component.Windows.Images
	}
	_, _, arch := platform.Parts()
	fill := strings.NewReplacer("{version}", url.QueryEscape(component.Version.String()), "{arch}", arch,
		"{-arch}", strings.TrimSuffix("-"+arch, "-amd64")).Replace
	component.Files, component.Images = slices.Clone(component.Files), slices.Clone(component.Images)
	for i, file := range component.Files {
		filled := File{URL: fill(file.URL), Pins: file.Pins, Name: cmp.Or(file.Name, path.Base(file.URL))}
		if filled.Checksums = fill(file.Checksums); !file.IsManifest() && !strings.HasPrefix(file.Checksums, "https://") {
			filled.Checksums = strings.TrimSuffix(filled.URL, path.Base(filled.URL)) + filled.Checksums
		}
		for _, member := range file.Members {
			filled.Members = append(filled.Members, fill(member))
		}
		component.Files[i] = filled
	}
	for i, image := range component.Images {
		component.Images[i].Reference = fill(image.Reference)
	}
	return component, nil
}
