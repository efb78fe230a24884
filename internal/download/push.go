package download

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/artifact"
)

// Pushed is an image, and the name that it has in the registry.
type Pushed struct {
	Image string `json:"image"`
	As    string `json:"as"`
}

// Push puts every image of a source in a registry, under upstream's path, with an index over its platforms.
func (c *Client) Push(ctx context.Context, source *artifact.Source, registry string, report func(Pushed)) error {
	byReference := map[string][]artifact.Image{}
	for _, component := range source.Components {
		for _, image := range component.Images {
			byReference[image.Reference] = append(byReference[image.Reference], image)
		}
	}
	taken := map[string]string{}
	for _, given := range slices.Sorted(maps.Keys(byReference)) {
		_, path, _ := strings.Cut(given, "/")
		if other, clash := taken[path]; clash {
			return fmt.Errorf("%s and %s would have one name in the registry; keep one of them out of the bundle", other, given)
		}
		taken[path] = given
	}
	for _, given := range slices.Sorted(maps.Keys(byReference)) {
		as, err := c.push(ctx, source, registry, byReference[given])
		if err != nil {
			return fmt.Errorf("push %s: %w", given, err)
		}
		report(Pushed{given, as})
	}
	return nil
}

func (c *Client) push(ctx context.Context, source *artifact.Source, registry string, images []artifact.Image) (string, error) {
	named, err := reference.ParseDockerRef(images[0].Reference)
	if err != nil {
		return "", err
	}
	to, err := c.placeOf(named, registry)
	if err != nil {
		return "", err
	}
	var index v1.ImageIndex = empty.Index
	for _, image := range images {
		stored, err := openImage(source, image)
		if err != nil {
			return "", err
		}
		system, version, arch := image.Platform.Parts()
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: stored, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: system, OSVersion: version, Architecture: arch}}})
	}
	// An index over fewer platforms has another digest, so a name by digest becomes a tag.
	tag := to.Tag(strings.ReplaceAll(versionOf(named), ":", "-"))
	return tag.Name(), remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuth(to.login), remote.WithTransport(to.through(c.plain)))
}

// storedImage lets the registry client read an image in place.
type storedImage struct {
	source   *artifact.Source
	text     []byte
	manifest v1.Manifest
}

func openImage(source *artifact.Source, image artifact.Image) (_ v1.Image, err error) {
	stored := &storedImage{source: source}
	if stored.text, err = artifact.ReadAll(source, image.Manifest); err == nil {
		err = json.Unmarshal(stored.text, &stored.manifest)
	}
	if err != nil {
		return nil, err
	}
	return partial.CompressedToImage(stored)
}

func blobOf(d v1.Descriptor) artifact.Blob {
	return artifact.Blob{Digest: digest.Digest(d.Digest.String()), Size: d.Size}
}

func (i *storedImage) RawManifest() ([]byte, error) { return i.text, nil }

func (i *storedImage) RawConfigFile() ([]byte, error) {
	return artifact.ReadAll(i.source, blobOf(i.manifest.Config))
}

func (i *storedImage) MediaType() (types.MediaType, error) {
	if i.manifest.MediaType == "" {
		return types.OCIManifestSchema1, nil
	}
	return i.manifest.MediaType, nil
}

func (i *storedImage) LayerByDigest(hash v1.Hash) (partial.CompressedLayer, error) {
	for _, layer := range append(slices.Clone(i.manifest.Layers), i.manifest.Config) {
		if layer.Digest == hash {
			return storedLayer{i.source, layer}, nil
		}
	}
	return nil, fmt.Errorf("the image has no layer %s", hash)
}

type storedLayer struct {
	source *artifact.Source
	about  v1.Descriptor
}

func (l storedLayer) Digest() (v1.Hash, error)            { return l.about.Digest, nil }
func (l storedLayer) Size() (int64, error)                { return l.about.Size, nil }
func (l storedLayer) MediaType() (types.MediaType, error) { return l.about.MediaType, nil }
func (l storedLayer) Compressed() (io.ReadCloser, error)  { return l.source.Open(blobOf(l.about)) }
