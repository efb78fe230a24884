package distro

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/pki"
)

// ReadKeys fails unless the host has them all.
func ReadKeys(ctx context.Context, from host.Reader, paths ...string) (host.Texts, error) {
	keys, err := from.Read(ctx, paths...)
	if err != nil {
		return nil, fmt.Errorf("on %s: %w", from.Name(), err)
	}
	for _, path := range paths {
		if !keys.Has(path) {
			return nil, fmt.Errorf("%s has no %s; put it back from another control-plane host or a backup", from.Name(), path)
		}
	}
	return keys, nil
}

// ReadPair reads a certificate and its key.
func ReadPair(ctx context.Context, from host.Reader, certificate, key string) (pki.Pair, error) {
	keys, err := ReadKeys(ctx, from, certificate, key)
	return pki.Pair{Certificate: []byte(keys[certificate]), Key: []byte(keys[key])}, err
}

// WriteKeys takes only the given paths, as a backup could name any.
func WriteKeys(ctx context.Context, to *host.Host, keys host.Texts, paths []string) error {
	var uploads []host.Upload
	for _, path := range paths {
		mode := fs.FileMode(0o600)
		if strings.HasSuffix(path, ".crt") {
			mode = 0o644
		}
		if !keys.Has(path) {
			return fmt.Errorf("there is no %s to give it", path)
		}
		uploads = append(uploads, host.TextUpload(path, mode, keys[path]))
	}
	return to.WriteAll(ctx, uploads...)
}
