package cli

import (
	"cmp"
	"os"
	"path/filepath"

	"golang.org/x/term"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/download"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/ui"
	"github.com/slipway-k8s/slipway/internal/validate"
)

// downloads shows its progress on standard error, which no report uses.
func (a *app) downloads(file *spec.Cluster) *download.Client {
	folder, _ := os.UserCacheDir() // with none it is below the working folder
	folder = filepath.Join(cmp.Or(os.Getenv("SLIPWAY_CACHE"), filepath.Join(folder, "slipway")), "downloads", "v1")
	return download.New(file, folder, &ui.Downloads{Out: a.stderr, Terminal: term.IsTerminal(int(os.Stderr.Fd()))})
}

// supplier is the bundle, or downloads when that is nil.
func (a *app) supplier(file *spec.File, bundle *artifact.Bundle) artifact.Supplier {
	if bundle != nil {
		return bundle
	}
	return a.downloads(&file.Cluster)
}

// mayBuild ends the command unless this Slipway has all that the file asks for.
func (a *app) mayBuild(file *spec.File, output format) error {
	return a.stopOnError(append(parts.Unsupported(file), validate.Passwords(file)...), output)
}

// withOptionalBundle gives work nil when there is no path.
func withOptionalBundle(path string, work func(*artifact.Bundle) error) error {
	if path == "" {
		return work(nil)
	}
	bundle, err := artifact.OpenBundle(path)
	if err != nil {
		return err
	}
	defer bundle.Close()
	return work(bundle)
}
