// Package backup is the backup file: a tar of a header, the cluster file, the keys and etcd's snapshot, and then a checksum of it all.
package backup

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"filippo.io/age"
	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const (
	format, kind = "slipway/v1", "Backup"

	headerName, fileName, snapshotName = "backup.json", "cluster.yaml", "etcd.db"
	keysFolder                         = "keys"
)

// Header says what a backup is of.
type Header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Cluster    string `json:"cluster"`
	// CA is the fingerprint by which the cluster is known.
	CA      string       `json:"ca"`
	Taken   time.Time    `json:"taken"`
	Version spec.Version `json:"version"`
	// Settings are the control plane's, as a member's record keeps them.
	Settings string `json:"settings"`
	// ControlPlane are the hosts that may hold a copy of etcd.
	ControlPlane []spec.Host `json:"controlPlane"`
	// Raw is true when the snapshot is a copy of etcd's database, which lacks a snapshot's own checksum.
	Raw bool `json:"raw,omitempty"`
}

// Contents is all of a backup but the snapshot, which may be large.
type Contents struct {
	Header
	ClusterFile []byte
	// Keys are by their paths on a host.
	Keys host.Texts
}

// Write replaces a backup, or leaves it as it was. With recipients, it is encrypted to them.
func (c Contents) Write(path string, recipients []age.Recipient, size int64, snapshot io.Reader) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*") // with mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if len(recipients) == 0 {
		err = c.pack(file, size, snapshot)
	} else {
		var sealed io.WriteCloser
		if sealed, err = age.Encrypt(file, recipients...); err == nil {
			err = errors.Join(c.pack(sealed, size, snapshot), sealed.Close())
		}
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func (c Contents) pack(w io.Writer, size int64, snapshot io.Reader) error {
	c.APIVersion, c.Kind = format, kind
	header, err := json.MarshalIndent(c.Header, "", "  ")
	sum := digest.SHA256.Digester()
	archive := tar.NewWriter(io.MultiWriter(w, sum.Hash()))
	add := func(name string, size int64, content io.Reader) {
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: c.Taken})
		}
		if err == nil {
			_, err = io.Copy(archive, content)
		}
	}
	addText := func(name string, text []byte) { add(name, int64(len(text)), bytes.NewReader(text)) }
	addText(headerName, header)
	addText(fileName, c.ClusterFile)
	for _, path := range slices.Sorted(maps.Keys(c.Keys)) {
		addText(keysFolder+path, []byte(c.Keys[path]))
	}
	// Close fails for a snapshot that was cut short.
	if add(snapshotName, size, snapshot); err == nil {
		err = archive.Close()
	}
	if err == nil {
		_, err = fmt.Fprintln(w, sum.Digest())
	}
	return err
}

// MayReplace refuses a path that holds something other than a backup.
func MayReplace(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(path))
		return err
	}
	if err != nil {
		return err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 32))
	if err == nil && len(start) > 0 && !bytes.HasPrefix(start, []byte(headerName+"\x00")) && !bytes.HasPrefix(start, []byte(ageStart)) {
		err = fmt.Errorf("%s exists and is no backup; name another file", path)
	}
	return err
}
