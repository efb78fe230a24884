// Command pack turns the programs that kit/build.sh staged into the test bundle, on standard output.
package main

import (
	"bufio"
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: pack STAGE KIND > BUNDLE")
	}
	out := bufio.NewWriter(os.Stdout)
	k := kit{stage: os.Args[1], platform: artifact.Platform("linux/" + runtime.GOARCH), bundle: artifact.NewWriter(out)}
	k.applets = strings.Fields(string(must(exec.Command(filepath.Join(k.stage, "debian/bin/busybox"), "--list").Output())))
	components := k.components()
	switch os.Args[2] {
	case "conformance":
		components = append(components, k.conformance())
	case "arm64":
		k.stage, k.platform = filepath.Join(k.stage, "arm64"), "linux/arm64"
		k.addWorkerTo(components)
	}
	check(k.bundle.Finish(components))
	check(out.Flush())
}

// Nothing here can be recovered from, so every error ends the program.
func check(err error) {
	if err != nil {
		log.Fatal("pack: ", err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

type kit struct {
	stage    string
	platform artifact.Platform
	// applets are busybox's, which only this machine's own build can list.
	applets []string
	bundle  *artifact.Writer
}

func (k kit) read(part, name string) []byte {
	return must(os.ReadFile(filepath.Join(k.stage, part, name)))
}

func (k kit) version(part string) spec.Version {
	return must(spec.ParseVersion(string(k.read(part, "VERSION"))))
}

// debianVersion is a package's upstream version, without Debian's epoch and revision.
func (k kit) debianVersion(name string) spec.Version {
	match := regexp.MustCompile(`(?m)^` + name + `\t(?:\d+:)?([\d.]+)`).FindSubmatch(k.read("debian", "VERSIONS"))
	if match == nil {
		log.Fatal("pack: Debian's package is missing: ", name)
	}
	return must(spec.ParseVersion(string(match[1])))
}

func (k kit) programs(part string, names ...string) (files []artifact.File) {
	for _, name := range names {
		files = append(files, artifact.File{Name: name, Platform: k.platform, Blob: must(k.bundle.Add(k.read(part, name)))})
	}
	return files
}

// manifests are all of a part's YAML files.
func (k kit) manifests(part string) (files []artifact.File) {
	for _, path := range must(filepath.Glob(filepath.Join(k.stage, part, "*.y*ml"))) {
		files = append(files, artifact.File{Name: filepath.Base(path), Blob: must(k.bundle.Add(must(os.ReadFile(path))))})
	}
	return files
}

func (k kit) image(name, reference string, config oci.ImageConfig, layers ...layer) artifact.Image {
	config.Env = []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	system, architecture, _ := strings.Cut(string(k.platform), "/")
	image := oci.Image{Platform: oci.Platform{OS: system, Architecture: architecture}, Config: config, RootFS: oci.RootFS{Type: "layers"}}
	manifest := oci.Manifest{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest}
	for _, layer := range layers {
		image.RootFS.DiffIDs = append(image.RootFS.DiffIDs, layer.diffID)
		manifest.Layers = append(manifest.Layers, oci.Descriptor{MediaType: oci.MediaTypeImageLayerZstd, Digest: layer.Digest, Size: layer.Size})
	}
	stored := must(k.bundle.Add(must(json.Marshal(image))))
	manifest.Config = oci.Descriptor{MediaType: oci.MediaTypeImageConfig, Digest: stored.Digest, Size: stored.Size}
	return artifact.Image{Name: name, Reference: reference, Platform: k.platform, Manifest: must(k.bundle.Add(must(json.Marshal(manifest))))}
}

// layer is a stored layer. diffID is its digest before compression.
type layer struct {
	artifact.Blob
	diffID digest.Digest
}
