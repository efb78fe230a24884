package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/ui"
)

// renderNote also marks a folder as one that render may write again.
var renderNote = node.File{Path: "RENDERED.txt", Mode: 0o644, Text: `Written by 'slipway render', which replaces hosts/ and addons/ each time.

No host was looked at. Each is taken to be an x86-64 server with cgroup v2, whose address is on eth0 in a /24.
'slipway plan' shows what follows from the real ones. Programs, keys and tokens are left out.
REPOSITORY and VERSION stand for what a bundle decides; give --bundle to fill them in.
`}

func (a *app) renderCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "render DIR", Short: "Write out each host's files and each add-on's settings, with no host or bundle", Args: cobra.ExactArgs(1),
		Example: "  slipway render out/",
	}
	bundle := command.Flags().String("bundle", "", "a bundle that gives the names of images")
	command.RunE = operation(func(_ *cobra.Command, args []string) error {
		input, err := a.load(formatText)
		if err == nil {
			err = a.stopOnError(parts.Unsupported(input.File), formatText)
		}
		if err != nil {
			return err
		}
		return withOptionalBundle(*bundle, func(bundle *artifact.Bundle) error {
			var source *artifact.Source
			if bundle != nil {
				source = &bundle.Source
			}
			files, err := cluster.Render(input.File, source)
			if err == nil {
				err = a.writeRendered(args[0], files)
			}
			if err == nil {
				fmt.Fprintf(a.stdout, "Wrote %s to %s.\n", ui.Count(len(files), "file"), args[0])
			}
			return err
		})
	})
	return command
}

func (a *app) writeRendered(folder string, files node.Files) error {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == renderNote.Path }) {
		return fmt.Errorf("%s holds files that render did not write; name a new folder", folder)
	}
	if err := errors.Join(os.RemoveAll(filepath.Join(folder, "hosts")), os.RemoveAll(filepath.Join(folder, "addons"))); err != nil {
		return err
	}
	for _, file := range append(node.Files{renderNote}, files...) {
		path := filepath.Join(folder, file.Path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(a.secrets.String(file.Text)), file.Mode); err != nil {
			return err
		}
	}
	return nil
}
