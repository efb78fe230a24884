package cli

import (
	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/validate"
)

func bundleFlag(command *cobra.Command) *string {
	return command.Flags().String("bundle", "", "the bundle that supplies every binary, image and add-on manifest")
}

func openBundle(path string) (*artifact.Bundle, error) { return artifact.OpenBundle(path) }

func (a *app) loadForApply(output format) (validate.Result, error) { return a.load(output) }
