package artifact

import (
	"archive/tar"
	_ "crypto/sha256" // go-digest needs it linked in
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// Bundle is a Source in one file. It is read in place, by many hosts at once.
type Bundle struct {
	file    *os.File
	index   index
	entries map[string]*io.SectionReader
}

// OpenBundle reads a bundle's table of contents.
func OpenBundle(name string) (*Bundle, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("open the bundle: %w", err)
	}
	bundle := &Bundle{file: file, entries: map[string]*io.SectionReader{}}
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
	// A later format may give other fields other types, so its name counts before any error.
	err := json.NewDecoder(io.LimitReader(entry, 16<<20)).Decode(&b.index)
	if b.index.APIVersion != "" && b.index.APIVersion != indexFormat {
		return fmt.Errorf("its format is %q and this Slipway reads %s; use a later Slipway", b.index.APIVersion, indexFormat)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", indexName, err)
	}
	if b.index.APIVersion == "" || b.index.Kind != indexKind {
		return errors.New(indexName + " does not describe a bundle")
	}
	return b.checkIndex()
}

// Names from a bundle become paths and arguments on hosts.
var (
	fileName      = regexp.MustCompile(`^\w[\w.-]*$`)
	referenceForm = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]*(/[a-z0-9][a-z0-9._-]*)+:\w[\w.-]*$`)
)

func (b *Bundle) checkIndex() error {
	for _, component := range b.index.Components {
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

// Component implements Source.
func (b *Bundle) Component(name spec.Component, version spec.Version) (Component, error) {
	var others []spec.Version
	for _, component := range b.index.Components {
		if component.Name != name {
			continue
		}
		if version.IsZero() || component.Version == version {
			return component, nil
		}
		others = append(others, component.Version)
	}
	if len(others) == 0 {
		return Component{}, fmt.Errorf("the bundle %s has no %s; use a bundle that has it", b.file.Name(), name)
	}
	return Component{}, fmt.Errorf("%s %s is needed, and the bundle %s has %s; use another bundle or another version", name, version, b.file.Name(), others[0])
}

// Open implements Source.
func (b *Bundle) Open(blob Blob) (io.ReadCloser, error) {
	damaged := fmt.Errorf("the bundle %s is damaged at %s; copy or build it again", b.file.Name(), blob.Digest)
	if !b.has(blob) {
		return nil, damaged
	}
	verifier := blob.Digest.Verifier()
	content := io.NewSectionReader(b.entries[blobPath(blob.Digest)], 0, blob.Size)
	return io.NopCloser(verified{io.TeeReader(content, verifier), verifier, damaged}), nil
}

type verified struct {
	content  io.Reader
	verifier digest.Verifier
	damaged  error
}

func (v verified) Read(p []byte) (int, error) {
	n, err := v.content.Read(p)
	if errors.Is(err, io.EOF) && !v.verifier.Verified() {
		err = v.damaged
	}
	return n, err
}
