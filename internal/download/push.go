package download

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/artifact"
)

// Pushed is an image or a chart, and the name and digest that it has in the registry.
type Pushed struct {
	Name, As string
	Digest   digest.Digest
}

// imagesByReference has each image with all its platforms, in the order of their names.
func imagesByReference(source *artifact.Source) (sets [][]artifact.Image) {
	byReference := map[string][]artifact.Image{}
	for _, component := range source.Components {
		for _, image := range component.Images {
			byReference[image.Reference] = append(byReference[image.Reference], image)
		}
	}
	for _, given := range slices.Sorted(maps.Keys(byReference)) {
		sets = append(sets, byReference[given])
	}
	return sets
}

// Push puts every image and chart of a source in a registry, under upstream's path.
func (c *Client) Push(ctx context.Context, source *artifact.Source, registry string, report func(Pushed)) error {
	charts, err := c.chartsIn(source)
	if err != nil {
		return err
	}
	sets := imagesByReference(source)
	if err := checkClashes(sets, charts); err != nil {
		return err
	}
	for _, chart := range charts {
		done, err := c.pushChart(ctx, registry, chart)
		if err != nil {
			return fmt.Errorf("push %s: %w", chart.origin, err)
		}
		report(done)
	}
	var renamed []string
	for _, images := range sets {
		done, err := c.pushImage(ctx, source, registry, images)
		if err != nil {
			return fmt.Errorf("push %s: %w", images[0].Reference, err)
		}
		if _, wanted, isPinned := strings.Cut(done.Name, "@"); isPinned && wanted != done.Digest.String() {
			renamed = append(renamed, done.Name)
		}
		report(done)
	}
	if len(renamed) > 0 {
		return fmt.Errorf("%s lacks the index of %s, so the registry cannot serve that digest; make the bundle again with 'slipway bundle create'",
			source.Name, strings.Join(renamed, ", "))
	}
	return nil
}

func checkClashes(sets [][]artifact.Image, charts []storedChart) error {
	taken := map[string]string{}
	take := func(origin, named string) error {
		_, path, _ := strings.Cut(named, "/")
		if other, clash := taken[path]; clash && other != origin {
			return fmt.Errorf("%s and %s would have one name in the registry; keep one of them out of the bundle", other, origin)
		}
		taken[path] = origin
		return nil
	}
	var clashes []error
	for _, images := range sets {
		clashes = append(clashes, take(images[0].Reference, images[0].Reference))
	}
	for _, chart := range charts {
		clashes = append(clashes, take(chart.origin, chart.named.String()))
	}
	return errors.Join(clashes...)
}

// destination is a repository to push to.
type destination struct {
	place
	options []remote.Option
}

func (c *Client) destinationOf(ctx context.Context, named reference.Named, registry string) (destination, error) {
	to, err := c.placeOf(named, registry)
	return destination{to, []remote.Option{remote.WithContext(ctx), remote.WithAuth(to.login), remote.WithTransport(to.through(c.plain))}}, err
}

// pushImage gives a name by tag an index over the platforms that the source has, and a name by digest the very bytes that have it.
func (c *Client) pushImage(ctx context.Context, source *artifact.Source, registry string, images []artifact.Image) (Pushed, error) {
	done := Pushed{Name: images[0].Reference}
	named, err := reference.ParseDockerRef(done.Name)
	if err != nil {
		return done, err
	}
	to, err := c.destinationOf(ctx, named, registry)
	if err != nil {
		return done, err
	}
	// A name by digest gets a tag too, or the registry could collect it as garbage. The tags sha256-HEX are taken: they list an image's referrers.
	tag := to.Tag(strings.Replace(versionOf(named), "sha256:", "digest-", 1))
	done.As = tag.Name()
	if pinned, isPinned := named.(reference.Digested); isPinned {
		blobs, err := source.Blobs()
		if err != nil {
			return done, err
		}
		if at := slices.IndexFunc(blobs, func(blob artifact.Blob) bool { return blob.Digest == pinned.Digest() }); at >= 0 {
			done.Digest = pinned.Digest()
			return done, to.copy(source, blobs[at], tag)
		}
	}
	var index v1.ImageIndex = empty.Index
	for _, image := range images {
		stored, err := openImage(source, image)
		if err != nil {
			return done, err
		}
		system, version, arch := image.Platform.Parts()
		index = mutate.AppendManifests(index,
			mutate.IndexAddendum{Add: stored, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: system, OSVersion: version, Architecture: arch}}})
	}
	sum, err := index.Digest()
	if err != nil {
		return done, err
	}
	done.Digest = digest.Digest(sum.String())
	return done, remote.WriteIndex(tag, index, to.options...)
}

// copy pushes a manifest or an index byte for byte, after all that it names. Digests allow no cycle.
func (d destination) copy(source *artifact.Source, manifest artifact.Blob, as name.Reference) error {
	text, err := artifact.ReadAll(source, manifest)
	if err != nil {
		return err
	}
	var parsed document
	if err := json.Unmarshal(text, &parsed); err != nil {
		return err
	}
	kind := oci.MediaTypeImageManifest
	for _, child := range parsed.Manifests {
		kind = oci.MediaTypeImageIndex
		if err := d.copy(source, artifact.Blob{Digest: child.Digest, Size: child.Size}, d.Digest(child.Digest.String())); err != nil {
			return err
		}
	}
	for _, part := range parsed.blobs() {
		hash, err := v1.NewHash(part.Digest.String())
		if err != nil {
			return err
		}
		layer, err := partial.CompressedToLayer(storedLayer{source, v1.Descriptor{MediaType: types.MediaType(part.MediaType), Digest: hash, Size: part.Size}})
		if err != nil {
			return err
		}
		if err := remote.WriteLayer(d.Repository, layer, d.options...); err != nil {
			return err
		}
	}
	return remote.Put(as, rawManifest{text, cmp.Or(parsed.MediaType, kind)}, d.options...)
}

// rawManifest is what the registry client sends as it is.
type rawManifest struct {
	text []byte
	kind string
}

func (m rawManifest) RawManifest() ([]byte, error)        { return m.text, nil }
func (m rawManifest) MediaType() (types.MediaType, error) { return types.MediaType(m.kind), nil }
