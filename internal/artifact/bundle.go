package artifact

import (
	"archive/tar"
	"context"
	_ "crypto/sha256" // go-digest needs it linked in
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// Bundle is a Source in one file. It is read in place, by many hosts at once.
type Bundle struct {
	Source
	file    *os.File
	entries map[string]*io.SectionReader
}

// OpenBundle reads a bundle's table of contents.
func OpenBundle(name string) (*Bundle, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("open the bundle: %w", err)
	}
	bundle := &Bundle{file: file, entries: map[string]*io.SectionReader{}}
	bundle.Source = Source{Name: "the bundle " + name, Store: bundle.open, Damaged: bundle.damaged}
	if err := bundle.readIndex(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s is not a usable bundle: %w", name, err), file.Close())
	}
	return bundle, nil
}

func (b *Bundle) readIndex() error {
	for archive := tar.NewReader(b.file); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fmt.Errorf("%w; a bundle is an uncompressed tar file, so copy it again or unpack it", err)
		}
		// Slipway unpacks nothing, but someone else might.
		if !filepath.IsLocal(header.Name) || header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir {
			return fmt.Errorf("its entry %.100q is a link, or leads outside it; do not unpack it", header.Name)
		}
		offset, err := b.file.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		b.entries[path.Clean(header.Name)] = io.NewSectionReader(b.file, offset, header.Size)
	}
	entry, ok := b.entries[indexName]
	if !ok {
		return errors.New("it has no " + indexName + "; it may have been cut short, so copy it again")
	}
	var contents index
	// A later format may give other fields other types, so its name counts before any error.
	err := json.NewDecoder(io.LimitReader(entry, 16<<20)).Decode(&contents)
	if contents.APIVersion != "" && contents.APIVersion != indexFormat {
		return fmt.Errorf("its format is %q and this Slipway reads %s; use a later Slipway", contents.APIVersion, indexFormat)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", indexName, err)
	}
	if contents.APIVersion == "" || contents.Kind != indexKind {
		return errors.New(indexName + " does not describe a bundle")
	}
	b.Components = contents.Components
	return b.checkIndex()
}

// Names from a bundle become paths and arguments on hosts.
var (
	fileName      = regexp.MustCompile(`^\w[\w.-]*$`)
	referenceForm = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]*(/[a-z0-9][a-z0-9._-]*)+(:\w[\w.-]*|@sha256:[0-9a-f]{64})$`)
)

func (b *Bundle) checkIndex() error {
	for _, component := range b.Components {
		for _, file := range component.Files {
			if !fileName.MatchString(file.Name) || !b.has(file.Blob) {
				return fmt.Errorf("the file %q of %s is missing or badly named", file.Name, component.Name)
			}
		}
		for _, image := range component.Images {
			if !referenceForm.MatchString(image.Reference) || !b.has(image.Manifest) {
				return fmt.Errorf("the image %q of %s is missing or badly named", image.Reference, component.Name)
			}
		}
	}
	return nil
}

func (b *Bundle) has(blob Blob) bool {
	if blob.Digest.Validate() != nil || blob.Digest.Algorithm() != digest.SHA256 {
		return false
	}
	entry, ok := b.entries[blobPath(blob.Digest)]
	return ok && entry.Size() == blob.Size
}

// Close releases the file.
func (b *Bundle) Close() error { return b.file.Close() }

// Kubernetes implements Supplier.
func (b *Bundle) Kubernetes(release spec.Component, wanted spec.Version) (spec.Version, error) {
	component, err := b.Component(release, wanted)
	return component.Version, err
}

// Supply implements Supplier. What is missing shows when it is picked.
func (b *Bundle) Supply(context.Context, Wants) (*Source, error) { return &b.Source, nil }

func (b *Bundle) open(blob Blob) (io.ReadCloser, error) {
	if !b.has(blob) {
		return nil, b.damaged(blob)
	}
	return io.NopCloser(io.NewSectionReader(b.entries[blobPath(blob.Digest)], 0, blob.Size)), nil
}

func (b *Bundle) damaged(blob Blob) error {
	return fmt.Errorf("%s is damaged at %s; copy or build it again", b.Name, blob.Digest)
}

// IsFileName reports whether a program may have the name.
func IsFileName(name string) bool { return fileName.MatchString(name) }
