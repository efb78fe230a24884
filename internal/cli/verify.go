package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/ui"
	"github.com/slipway-k8s/slipway/internal/verify"
)

func (a *app) verifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "verify", Short: "Send real traffic along every path of the cluster", Args: cobra.NoArgs,
		Example: "  slipway verify\n  slipway verify --kubeconfig other.yaml",
	}
	output := outputFlag(command)
	kubeconfig, image := outsideFlags(command)
	show := func(report verify.Report, err error) error {
		if len(report.Checks) == 0 || errors.Is(err, context.Canceled) {
			return err
		}
		if *output == formatJSON {
			err = errors.Join(err, writeJSON(a.stdout, report))
		} else {
			ui.Checks(a.stdout, report)
			ui.Matrix(a.stdout, report.Matrix)
		}
		if err == nil && report.Failed() {
			return exitFailed
		}
		return err
	}
	fromFile := a.onSite(output, func(ctx context.Context, site *cluster.Site) error { return show(site.Verify(ctx, *image)) })
	command.RunE = operation(func(command *cobra.Command, args []string) error {
		if *kubeconfig == "" {
			return fromFile(command, args)
		}
		api, err := a.openKubeconfig(command, *kubeconfig)
		if err != nil {
			return err
		}
		return show(verify.Run(command.Context(), verify.Target{API: api, Image: *image}))
	})
	return command
}
