package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/catalog"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/ui"
)

// release is set by 'make dist'.
var release string

func (a *app) versionCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "version", Short: "Print the version of Slipway", Args: cobra.NoArgs,
		Example: "  slipway version",
	}
	output := outputFlag(command)
	command.RunE = operation(func(*cobra.Command, []string) error {
		build, _ := debug.ReadBuildInfo() // nil only for a program that was not built from a module
		report := struct {
			Version  string `json:"version"`
			Go       string `json:"go"`
			Platform string `json:"platform"`
		}{cmp.Or(release, cmp.Or(build, new(debug.BuildInfo)).Main.Version), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
		if *output == formatJSON {
			return writeJSON(a.stdout, report)
		}
		_, err := fmt.Fprintf(a.stdout, "slipway %s (%s, %s)\n", report.Version, report.Go, report.Platform)
		return err
	})
	return command
}

func (a *app) versionsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "versions", Short: "Print the releases of Kubernetes that Slipway knows, and what goes with each", Args: cobra.NoArgs,
		Example: "  slipway versions -o json",
	}
	output := outputFlag(command)
	command.RunE = operation(func(*cobra.Command, []string) error {
		known := catalog.Get()
		if *output == formatText {
			return ui.Versions(a.stdout, known, time.Now())
		}
		return writeJSON(a.stdout, struct {
			Default  spec.Version      `json:"default"`
			Releases []catalog.Release `json:"releases"`
		}{known.Default, known.Releases})
	})
	return command
}
