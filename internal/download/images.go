package download

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/artifact"
)

var manifestTypes = []string{
	string(types.OCIImageIndex), string(types.DockerManifestList), string(types.OCIManifestSchema1), string(types.DockerManifestSchema2),
}

// repository is a session with one repository of a registry.
type repository struct {
	client *http.Client
	// base is its URL, up to manifests/ and blobs/.
	base string
}

// image fetches an image for one platform. name is its job in its component.
func (c *Client) image(ctx context.Context, name, given string, platform artifact.Platform) (artifact.Component, error) {
	// This is the form in which containerd looks it up.
	named, err := reference.ParseDockerRef(given)
	if err != nil {
		return artifact.Component{}, fmt.Errorf("%.200q is no image's name: %w", given, err)
	}
	obtain := func() (part artifact.Component, err error) {
		manifest, err := c.pull(ctx, named, platform)
		if err != nil {
			return part, fmt.Errorf("the image %s for %s: %w", named, platform, err)
		}
		c.Progress.Got(fmt.Sprintf("%s for %s", named, platform))
		return artifact.Component{Images: []artifact.Image{{Name: cmp.Or(name, named.String()), Reference: named.String(), Platform: platform,
			Manifest: manifest}}}, nil
	}
	// A release stays as it is, and a tag of the user's may have moved.
	if name == "" {
		return obtain()
	}
	return c.cache.once(ctx, fmt.Sprint(c.file.Downloads.Registry, named, platform), obtain)
}

func versionOf(named reference.Named) string {
	if pinned, ok := named.(reference.Digested); ok {
		return pinned.Digest().String()
	}
	return named.(reference.Tagged).Tag() // ParseDockerRef gives one or the other
}

func (c *Client) open(ctx context.Context, named reference.Named) (repository, error) {
	place, err := c.placeOf(named, c.file.Downloads.Registry)
	if err != nil {
		return repository{}, err
	}
	opened := repository{base: fmt.Sprintf("%s://%s/v2/%s/", place.scheme, place.RegistryStr(), place.RepositoryStr())}
	err = c.retry(ctx, opened.base, func() (bool, error) {
		session, err := transport.NewWithContext(ctx, place.Registry, place.login, place.through(c.web.Transport), []string{place.Scope(transport.PullScope)})
		opened.client = &http.Client{Transport: session}
		return false, err
	})
	return opened, err
}

func (c *Client) pull(ctx context.Context, named reference.Named, platform artifact.Platform) (artifact.Blob, error) {
	from, err := c.open(ctx, named)
	if err != nil {
		return artifact.Blob{}, err
	}
	text, err := c.manifest(ctx, from, versionOf(named))
	var index oci.Index
	if err == nil && json.Unmarshal(text, &index) == nil && len(index.Manifests) > 0 {
		fitting := slices.DeleteFunc(index.Manifests, func(d oci.Descriptor) bool { return d.Platform == nil || fit(*d.Platform, platform) == 0 })
		if len(fitting) == 0 {
			return artifact.Blob{}, errNoPlatform
		}
		best := slices.MaxFunc(fitting, func(a, b oci.Descriptor) int { return fit(*a.Platform, platform) - fit(*b.Platform, platform) })
		text, err = c.manifest(ctx, from, best.Digest.String())
	}
	if err != nil {
		return artifact.Blob{}, err
	}
	var manifest oci.Manifest
	if err := json.Unmarshal(text, &manifest); err != nil {
		return artifact.Blob{}, err
	}
	for i, part := range append([]oci.Descriptor{manifest.Config}, manifest.Layers...) {
		blob, err := c.blob(ctx, from.client, from.base+"blobs/"+part.Digest.String(), part.Digest, part.Size)
		if err == nil && i == 0 {
			err = c.isFor(blob, platform)
		}
		if err != nil {
			return artifact.Blob{}, err
		}
	}
	return c.cache.add(bytes.NewReader(text))
}

var errNoPlatform = fmt.Errorf("it is not built for that platform")

// fit is 0 for an image that does not run on a platform, and higher for a better one.
// Windows also runs images for Server 2022, and those of host processes name no build.
func fit(built oci.Platform, platform artifact.Platform) int {
	switch system, version, arch := platform.Parts(); {
	case built.OS != system || built.Architecture != arch:
		return 0
	case strings.HasPrefix(built.OSVersion, version):
		return 2
	case built.OSVersion == "" || strings.HasPrefix(built.OSVersion, artifact.WindowsVersion(artifact.WindowsReleases[0].Build)):
		return 1
	}
	return 0
}

// isFor is for an image with no index, whose configuration alone says what it runs on.
func (c *Client) isFor(config artifact.Blob, platform artifact.Platform) error {
	var built oci.Platform
	text, err := artifact.ReadAll(c.cache.source(nil), config)
	if err != nil {
		return err
	}
	if err = json.Unmarshal(text, &built); err == nil && fit(built, platform) == 0 {
		err = errNoPlatform
	}
	return err
}

// manifest must have the digest by which it was asked for, or else the one that the registry gives for the tag.
func (c *Client) manifest(ctx context.Context, from repository, version string) ([]byte, error) {
	text, header, err := c.text(ctx, from.client, from.base+"manifests/"+version, manifestTypes...)
	if err != nil {
		return nil, err
	}
	wanted, err := digest.Parse(version)
	if err != nil {
		wanted = digest.Digest(header.Get("Docker-Content-Digest"))
	}
	if found := digest.FromBytes(text); wanted != "" && found != wanted {
		return nil, fmt.Errorf("its manifest has the digest %s, and should have %.80s; the registry or something on the way gives another, so it is not used",
			found, wanted)
	}
	return text, nil
}
