package download

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/catalog"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// mirrored is where one of upstream's addresses is fetched from.
func (c *Client) mirrored(address string) string {
	if c.file.Downloads.Mirror == "" {
		return address
	}
	return strings.TrimSuffix(c.file.Downloads.Mirror, "/") + "/" + strings.TrimPrefix(address, "https://")
}

// files gives what is in one of a component's downloads.
func (c *Client) files(ctx context.Context, version spec.Version, file catalog.File, platform artifact.Platform) (artifact.Component, error) {
	sum := file.Pins[version]
	if given := c.file.Downloads.Checksums[file.URL]; given != "" {
		sum = digest.NewDigestFromEncoded(digest.SHA256, strings.TrimPrefix(strings.ToLower(given), "sha256:"))
	}
	if file.IsManifest() {
		platform = ""
	}
	return c.cache.once(ctx, fmt.Sprint(c.mirrored(file.URL), sum, file.Members), func() (part artifact.Component, err error) {
		if sum == "" {
			if sum, err = c.published(ctx, file); err != nil {
				return part, err
			}
		}
		blob, err := c.blob(ctx, c.web, c.mirrored(file.URL), sum, largestFile)
		if err != nil {
			return part, err
		}
		defer c.Progress.Got(file.URL)
		if part.Files = []artifact.File{{Name: file.Name, Platform: platform, Blob: blob}}; len(file.Members) == 0 {
			return part, nil
		}
		if part.Files, err = c.unpack(blob, file.Members, platform); err != nil {
			return part, fmt.Errorf("unpack %s: %w", file.URL, err)
		}
		return part, nil
	})
}

var sumLine = regexp.MustCompile(`(?m)^([0-9a-f]{64})(?:[ \t]+\*?(\S+))?\s*$`)

// published reads a bare sum, the output of sha256sum, or GitHub's description of a release.
func (c *Client) published(ctx context.Context, file catalog.File) (digest.Digest, error) {
	if file.IsManifest() {
		return "", fmt.Errorf("upstream publishes no checksum for %s, and this Slipway has none for that version; "+
			"give its SHA-256 sum under downloads.checksums", file.URL)
	}
	text, _, err := c.text(ctx, c.web, c.mirrored(file.Checksums), "*/*")
	var release struct {
		Assets []struct {
			Name   string
			Digest digest.Digest
		}
	}
	_ = json.Unmarshal(text, &release) // any other text has no assets
	for _, asset := range release.Assets {
		if asset.Name == path.Base(file.URL) && asset.Digest.Validate() == nil {
			return asset.Digest, err
		}
	}
	for _, line := range sumLine.FindAllStringSubmatch(string(text), -1) {
		if line[2] == "" || path.Base(line[2]) == path.Base(file.URL) {
			return digest.NewDigestFromEncoded(digest.SHA256, line[1]), err
		}
	}
	if err != nil {
		return "", err
	}
	return "", explain(c.mirrored(file.Checksums),
		fmt.Errorf("it has no checksum for %s; a proxy may have answered in the server's place", path.Base(file.URL)))
}

// unpack stores an archive's programs. No name in it becomes a path here.
func (c *Client) unpack(blob artifact.Blob, members []string, platform artifact.Platform) (files []artifact.File, err error) {
	packed, err := os.Open(c.cache.blobPath(blob.Digest))
	if err != nil {
		return nil, err
	}
	defer packed.Close()
	plain, err := gzip.NewReader(packed)
	if err != nil {
		return nil, err
	}
	missing := slices.Clone(members)
	for archive := tar.NewReader(io.LimitReader(plain, largestFile)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		name := path.Clean(header.Name)
		matches := func(pattern string) bool {
			matched, _ := path.Match(pattern, name) // the patterns are the catalogue's
			return matched
		}
		if header.Typeflag != tar.TypeReg || header.Mode&0o100 == 0 && !platform.IsWindows() || !artifact.IsFileName(path.Base(name)) ||
			!slices.ContainsFunc(members, matches) {
			continue
		}
		program, err := c.cache.add(archive)
		if err != nil {
			return nil, err
		}
		files, missing = append(files, artifact.File{Name: path.Base(name), Platform: platform, Blob: program}), slices.DeleteFunc(missing, matches)
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("it has no program %s; use another version of it", missing[0])
	}
	return files, nil
}
