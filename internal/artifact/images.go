package artifact

import (
	"archive/tar"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

func readManifest(source *Source, image Image) (oci.Manifest, error) {
	var manifest oci.Manifest
	text, err := ReadAll(source, image.Manifest)
	if err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	if err != nil {
		return manifest, fmt.Errorf("read the image %s: %w", image.Reference, err)
	}
	return manifest, nil
}

// ImageBlobs is every blob of the images. A layer that several share comes once.
func ImageBlobs(source *Source, images []Image) ([]Blob, error) {
	var blobs []Blob
	for _, image := range images {
		manifest, err := readManifest(source, image)
		if err != nil {
			return nil, err
		}
		blobs = append(blobs, image.Manifest)
		for _, part := range append(manifest.Layers, manifest.Config) {
			blobs = append(blobs, Blob{part.Digest, part.Size})
		}
	}
	return distinct(blobs), nil
}

func distinct(blobs []Blob) []Blob {
	return slices.Compact(slices.SortedFunc(slices.Values(blobs), func(a, b Blob) int { return cmp.Compare(a.Digest, b.Digest) }))
}

// WriteImages streams images as an OCI layout in a tar, which containerd imports.
func WriteImages(w io.Writer, source *Source, images []Image) error {
	blobs, err := ImageBlobs(source, images)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	if err := writeBlobs(archive, source, blobs); err != nil {
		return err
	}
	var named []oci.Descriptor
	for _, image := range images {
		manifest, err := readManifest(source, image)
		if err != nil {
			return err
		}
		named = append(named, oci.Descriptor{
			MediaType: cmp.Or(manifest.MediaType, oci.MediaTypeImageManifest), Digest: image.Manifest.Digest, Size: image.Manifest.Size,
			Annotations: map[string]string{imageName: image.Reference},
		})
	}
	return finishLayout(archive, named...)
}

// OpenImages reads what WriteImages gives.
func OpenImages(source *Source, images []Image) io.ReadCloser {
	archive, feed := io.Pipe()
	go func() { feed.CloseWithError(WriteImages(feed, source, images)) }()
	return archive
}

var (
	measuring sync.Mutex
	// archives are by the images in them, which alone decide their bytes.
	archives = map[string]Blob{}
)

// ArchiveOf is the digest and size of what WriteImages gives. It reads each set of images once.
func ArchiveOf(source *Source, images []Image) (Blob, error) {
	measuring.Lock()
	defer measuring.Unlock()
	key := fmt.Sprint(images)
	if known, ok := archives[key]; ok {
		return known, nil
	}
	sum := digest.Canonical.Digester()
	size, err := io.Copy(sum.Hash(), OpenImages(source, images))
	if err == nil {
		archives[key] = Blob{sum.Digest(), size}
	}
	return archives[key], err
}

// imageName is the annotation by which containerd names what it imports.
const imageName = "io.containerd.image.name"

func finishLayout(archive *tar.Writer, images ...oci.Descriptor) error {
	if err := writeJSON(archive, oci.ImageLayoutFile, oci.ImageLayout{Version: oci.ImageLayoutVersion}); err != nil {
		return err
	}
	if err := writeJSON(archive, oci.ImageIndexFile, oci.Index{Versioned: specs.Versioned{SchemaVersion: 2}, Manifests: images}); err != nil {
		return err
	}
	return archive.Close()
}

// Check reads every blob through, so that damage shows before a host is changed.
func Check(source *Source, blobs []Blob) error {
	for _, blob := range distinct(blobs) {
		err := withBlob(source, blob, func(content io.Reader) error {
			_, err := io.Copy(io.Discard, content)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func withBlob(source *Source, blob Blob, use func(io.Reader) error) error {
	content, err := source.Open(blob)
	if err != nil {
		return err
	}
	defer content.Close()
	return use(content)
}
