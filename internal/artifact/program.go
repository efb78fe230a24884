package artifact

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// WriteProgramImage streams an image that holds only a static program, in its build for each platform, as WriteImages would.
func WriteProgramImage(w io.Writer, reference, name string, programs map[Platform][]byte) error {
	layout := NewWriter(w)
	var errs []error
	add := func(content []byte) Blob {
		blob, err := layout.Add(content)
		errs = append(errs, err)
		return blob
	}
	platforms := oci.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageIndex}
	for _, platform := range slices.Sorted(maps.Keys(programs)) {
		manifest, err := Program{Name: name, Platform: platform, Content: programs[platform]}.AddImage(add)
		platforms.Manifests, errs = append(platforms.Manifests, manifest), append(errs, err)
	}
	text, err := json.Marshal(platforms)
	top := add(text).describedAs(oci.MediaTypeImageIndex)
	top.Annotations = map[string]string{imageName: reference}
	return errors.Join(errors.Join(errs...), err, finishLayout(layout.archive, top))
}

// Program is a static program for one platform. It runs as root without a User.
type Program struct {
	Name, User string
	Platform   Platform
	Content    []byte
}

// AddImage gives add the blobs of an image that holds only the program, and returns its manifest.
func (p Program) AddImage(add func([]byte) Blob) (oci.Descriptor, error) {
	packed, unpacked, layerErr := programLayer(p.Name, p.Content)
	layer := add(packed).describedAs(oci.MediaTypeImageLayerGzip)
	config := oci.Image{Config: oci.ImageConfig{Entrypoint: []string{"/" + p.Name}, User: p.User}}
	config.RootFS = oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{unpacked}}
	config.OS, _, config.Architecture = p.Platform.Parts()
	text, configErr := json.Marshal(config)
	text, err := json.Marshal(oci.Manifest{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest,
		Config: add(text).describedAs(oci.MediaTypeImageConfig), Layers: []oci.Descriptor{layer}})
	manifest := add(text).describedAs(oci.MediaTypeImageManifest)
	manifest.Platform = &config.Platform
	return manifest, errors.Join(layerErr, configErr, err)
}

func (b Blob) describedAs(mediaType string) oci.Descriptor {
	return oci.Descriptor{MediaType: mediaType, Digest: b.Digest, Size: b.Size}
}

// programLayer also gives its digest before compression.
func programLayer(name string, program []byte) ([]byte, digest.Digest, error) {
	var packed bytes.Buffer
	compressor, digester := gzip.NewWriter(&packed), digest.Canonical.Digester()
	archive := tar.NewWriter(io.MultiWriter(compressor, digester.Hash()))
	err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(program)), Mode: 0o755})
	if err == nil {
		_, err = archive.Write(program)
	}
	err = errors.Join(err, archive.Close(), compressor.Close())
	return packed.Bytes(), digester.Digest(), err
}
