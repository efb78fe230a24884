package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/download"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/ui"
	"github.com/slipway-k8s/slipway/internal/validate"
)

func (a *app) bundleCommand() *cobra.Command {
	return group("bundle", "Pack everything that a cluster needs into one file, for an air gap", a.bundleCreate(), a.bundleList(), a.bundlePush())
}

func (a *app) bundleCreate() *cobra.Command {
	command := &cobra.Command{
		Use: "create [BUNDLE]", Short: "Download all that the file and its manifests need, and pack it (default: bundle.tar)", Args: cobra.MaximumNArgs(1),
		Example: "  slipway bundle create\n  slipway bundle create --arch amd64,arm64 site.tar",
	}
	arches := command.Flags().StringSlice("arch", []string{"amd64"}, "the hosts' architectures: amd64, arm64 or both")
	releases := command.Flags().StringSlice("windows", []string{"2022", "2025"}, "the releases of Windows Server, for a file that has such hosts")
	command.RunE = operation(func(command *cobra.Command, args []string) error {
		var platforms []artifact.Platform
		for _, arch := range *arches {
			platforms = append(platforms, artifact.Platform("linux/"+strings.ToLower(strings.TrimSpace(arch))))
		}
		if len(platforms) == 0 || slices.ContainsFunc(platforms, func(p artifact.Platform) bool { return p != "linux/amd64" && p != "linux/arm64" }) {
			return usageError{errors.New("--arch takes amd64, arm64 or both")}
		}
		windows, err := windowsPlatforms(*releases)
		if err != nil {
			return err
		}
		path := append(args, "bundle.tar")[0]
		input, err := a.load(formatText)
		if err == nil {
			err = a.mayBuild(input.File, formatText)
		}
		if err == nil {
			err = mayReplaceBundle(path)
		}
		if err != nil {
			return err
		}
		if input.File.HasWindows() {
			platforms = append(platforms, windows...)
		}
		downloads := a.downloads(&input.File.Cluster)
		source, err := cluster.Gather(command.Context(), input.File, input.Objects, downloads, platforms)
		if err == nil {
			err = downloads.AddPinned(command.Context(), source)
		}
		if err == nil {
			err = writeBundle(path, source)
		}
		if err != nil {
			return err
		}
		for _, object := range input.Objects {
			if manifest.AlwaysPulls(object) {
				fmt.Fprintf(a.stderr, "warning: %s asks a registry at every start; for an air gap, give it 'imagePullPolicy: IfNotPresent'.\n",
					ui.Printable(manifest.Title(object.Unstructured)))
			}
		}
		fmt.Fprintf(a.stdout, "Wrote %s, with Kubernetes %s. Use it with 'slipway apply --bundle'.\n",
			path, (&artifact.Picker{Source: source}).Component(spec.ComponentKubernetes).Version)
		return nil
	})
	return command
}

func windowsPlatforms(names []string) (platforms []artifact.Platform, _ error) {
	for _, name := range names {
		for _, release := range artifact.WindowsReleases {
			if release.Name == strings.TrimSpace(name) {
				platforms = append(platforms, artifact.WindowsPlatform(release.Build))
			}
		}
	}
	if len(names) == 0 || len(platforms) < len(names) {
		return nil, usageError{errors.New("--windows takes 2022, 2025 or both")}
	}
	return platforms, nil
}

func mayReplaceBundle(path string) error {
	old, err := artifact.OpenBundle(path)
	if err == nil {
		return old.Close()
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fmt.Errorf("%s exists and is no bundle; remove it, or name another file", path)
}

func writeBundle(path string, source *artifact.Source) error {
	file, err := os.Create(path + ".partial")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	buffered := bufio.NewWriterSize(file, 1<<20)
	err = artifact.NewWriter(buffered).Copy(source)
	if err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// withWholeBundle reads every byte of a bundle before work gets it.
func withWholeBundle(path string, work func(*artifact.Source) error) error {
	return withOptionalBundle(cmp.Or(path, "."), func(bundle *artifact.Bundle) error {
		blobs, err := bundle.Blobs()
		if err == nil {
			err = artifact.Check(&bundle.Source, blobs)
		}
		if err != nil {
			return err
		}
		return work(&bundle.Source)
	})
}

func (a *app) bundleList() *cobra.Command {
	command := &cobra.Command{Use: "list BUNDLE", Short: "Check a bundle, and show what it holds", Args: cobra.ExactArgs(1),
		Example: "  slipway bundle list bundle.tar"}
	output := outputFlag(command)
	command.RunE = operation(func(_ *cobra.Command, args []string) error {
		return withWholeBundle(args[0], func(source *artifact.Source) error {
			if *output == formatJSON {
				return writeJSON(a.stdout, struct {
					Components []artifact.Component `json:"components"`
				}{source.Components})
			}
			return ui.Bundle(a.stdout, source)
		})
	})
	return command
}

func (a *app) bundlePush() *cobra.Command {
	return &cobra.Command{
		Use: "push BUNDLE REGISTRY", Short: "Put a bundle's images and charts in a registry of your own", Args: cobra.ExactArgs(2),
		Long: "Put a bundle's images and charts in a registry of your own. " +
			"The login and the CA come from the cluster file's registries, if there is a file, else from Docker's configuration.",
		Example: "  slipway bundle push bundle.tar registry.example.com:5000\n  slipway bundle push bundle.tar http://10.0.0.5:5000/kubernetes",
		RunE: operation(func(command *cobra.Command, args []string) error {
			file := new(spec.File)
			if _, err := os.Stat(a.file); err == nil || command.Flag("file").Changed {
				input, err := a.load(formatText)
				if err != nil {
					return err
				}
				file = input.File
			}
			if err := a.stopOnError(validate.Passwords(file), formatText); err != nil {
				return err
			}
			return withWholeBundle(args[0], func(source *artifact.Source) error {
				return a.downloads(&file.Cluster).Push(command.Context(), source, args[1], func(done download.Pushed) {
					fmt.Fprintf(a.stdout, "Pushed %s as %s (%s)\n", ui.Printable(done.Name), done.As, done.Digest)
				})
			})
		}),
	}
}
