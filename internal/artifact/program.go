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
	add := func(mediaType string, content []byte, err error) oci.Descriptor {
		blob, addErr := layout.Add(content)
		errs = append(errs, err, addErr)
		return oci.Descriptor{MediaType: mediaType, Digest: blob.Digest, Size: blob.Size}
	}
	versioned := specs.Versioned{SchemaVersion: 2}
	platforms := oci.Index{Versioned: versioned, MediaType: oci.MediaTypeImageIndex}
	for _, platform := range slices.Sorted(maps.Keys(programs)) {
		packed, unpacked, err := programLayer(name, programs[platform])
		layer := add(oci.MediaTypeImageLayerGzip, packed, err)
		config := oci.Image{Config: oci.ImageConfig{Entrypoint: []string{"/" + name}}, RootFS: oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{unpacked}}}
		config.OS, _, config.Architecture = platform.Parts()
		text, err := json.Marshal(config)
		text, err = json.Marshal(oci.Manifest{Versioned: versioned, MediaType: oci.MediaTypeImageManifest, Config: add(oci.MediaTypeImageConfig, text, err),
			Layers: []oci.Descriptor{layer}})
		manifest := add(oci.MediaTypeImageManifest, text, err)
		manifest.Platform = &config.Platform
		platforms.Manifests = append(platforms.Manifests, manifest)
	}
	text, err := json.Marshal(platforms)
	top := add(oci.MediaTypeImageIndex, text, err)
	top.Annotations = map[string]string{imageName: reference}
	return errors.Join(errors.Join(errs...), finishLayout(layout.archive, top))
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
