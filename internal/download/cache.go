package download

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/await"
)

// cache is a folder of blobs named by digest, with receipts that say which blobs an address gave.
type cache string

func (c cache) blobPath(d digest.Digest) string {
	return filepath.Join(string(c), "blobs", d.Encoded())
}

func (c cache) source(components []artifact.Component) *artifact.Source {
	return &artifact.Source{
		Name: "the download cache", Components: components,
		Store: func(blob artifact.Blob) (io.ReadCloser, error) { return os.Open(c.blobPath(blob.Digest)) },
		Damaged: func(blob artifact.Blob) error {
			return errors.Join(fmt.Errorf("%s was damaged; run this again to download it afresh", c.blobPath(blob.Digest)), os.Remove(c.blobPath(blob.Digest)))
		},
	}
}

func (c cache) find(d digest.Digest) (artifact.Blob, bool) {
	info, err := os.Stat(c.blobPath(d))
	if err != nil {
		return artifact.Blob{}, false
	}
	return artifact.Blob{Digest: d, Size: info.Size()}, true
}

// lock keeps other runs, and other parts of this one, off one download.
func (c cache) lock(ctx context.Context, name string) (unlock func(), err error) {
	ctx, cancel := await.Within(ctx, 6*time.Hour)
	defer cancel()
	lock := flock.New(filepath.Join(string(c), "locks", digest.FromString(name).Encoded()))
	_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
	return func() { _ = lock.Close() }, err // the end of the process frees it too
}

// add stores content under whatever digest it has.
func (c cache) add(content io.Reader) (blob artifact.Blob, err error) {
	file, err := os.CreateTemp(filepath.Join(string(c), "blobs"), "new-")
	if err != nil {
		return blob, err
	}
	defer os.Remove(file.Name())
	digester := digest.SHA256.Digester()
	blob.Size, err = io.Copy(io.MultiWriter(file, digester.Hash()), content)
	if blob.Digest, err = digester.Digest(), errors.Join(err, file.Close()); err != nil {
		return blob, err
	}
	return blob, os.Rename(file.Name(), c.blobPath(blob.Digest))
}

// once gives what obtain gave for the key before, if all its blobs are still there. A warm cache so needs no network.
func (c cache) once(ctx context.Context, key string, obtain func() (artifact.Component, error)) (part artifact.Component, err error) {
	unlock, err := c.lock(ctx, key)
	if err != nil {
		return part, err
	}
	defer unlock()
	receipt := filepath.Join(string(c), "receipts", digest.FromString(key).Encoded())
	if text, err := os.ReadFile(receipt); err == nil && json.Unmarshal(text, &part) == nil && c.hasAll(part) {
		return part, nil
	}
	if part, err = obtain(); err != nil {
		return part, err
	}
	text, err := json.Marshal(part)
	if err != nil {
		return part, err
	}
	return part, os.WriteFile(receipt, text, 0o600)
}

func (c cache) hasAll(part artifact.Component) bool {
	blobs, err := c.source([]artifact.Component{part}).Blobs()
	for _, blob := range blobs {
		if found, _ := c.find(blob.Digest); found != blob {
			return false
		}
	}
	return err == nil
}
