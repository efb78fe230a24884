package artifact

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"io"

	"github.com/opencontainers/go-digest"
)

// Writer makes a bundle: a plain tar of blobs named by digest, then the index.
type Writer struct {
	archive *tar.Writer
	written map[digest.Digest]bool
}

// NewWriter starts a bundle.
func NewWriter(w io.Writer) *Writer {
	return &Writer{archive: tar.NewWriter(w), written: map[digest.Digest]bool{}}
}

// Add stores content once, however often it is added.
func (w *Writer) Add(content []byte) (Blob, error) {
	blob := Blob{digest.FromBytes(content), int64(len(content))}
	if w.written[blob.Digest] {
		return blob, nil
	}
	w.written[blob.Digest] = true
	return blob, writeEntry(w.archive, blobPath(blob.Digest), blob.Size, bytes.NewReader(content))
}

// Copy makes the bundle all that a source has, and ends it. It holds no blob in memory.
func (w *Writer) Copy(source *Source) error {
	blobs, err := source.Blobs()
	if err != nil {
		return err
	}
	if err := writeBlobs(w.archive, source, blobs); err != nil {
		return err
	}
	return w.Finish(source.Components)
}

func writeBlobs(archive *tar.Writer, source *Source, blobs []Blob) error {
	for _, blob := range blobs {
		if err := withBlob(source, blob, func(content io.Reader) error { return writeEntry(archive, blobPath(blob.Digest), blob.Size, content) }); err != nil {
			return err
		}
	}
	return nil
}

// Finish writes the index and ends the bundle.
func (w *Writer) Finish(components []Component) error {
	if err := writeJSON(w.archive, indexName, index{indexFormat, indexKind, components}); err != nil {
		return err
	}
	return w.archive.Close()
}

func writeEntry(archive *tar.Writer, name string, size int64, content io.Reader) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o644}); err != nil {
		return err
	}
	_, err := io.Copy(archive, content)
	return err
}

func writeJSON[Value any](archive *tar.Writer, name string, value Value) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return writeEntry(archive, name, int64(len(text)), bytes.NewReader(text))
}
