package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cluster"
)

func (a *app) applyCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "apply", Short: "Make the hosts the cluster that the file describes, and prove that it works", Args: cobra.NoArgs,
		Example: "  slipway apply\n  slipway apply --limit w1\n  slipway apply --bundle bundle.tar --yes --prune",
	}
	c := a.changeFlags(command, "apply", 5*time.Minute)
	p := planningFlags(command, &c.request)
	p.scopeFlags(command)
	c.batchFlag(command)
	c.abandonFlag(command)
	command.RunE = operation(func(command *cobra.Command, _ []string) error {
		if err := p.open(a, *c.output); err != nil {
			return err
		}
		defer p.close()
		ctx, file := command.Context(), p.input.File
		return c.locked(ctx, file, func(site *cluster.Site) error {
			made, err := p.plan(ctx, site)
			if err == nil {
				err = c.carryOut(ctx, file.Name, made, false)
			}
			if err != nil {
				return err
			}
			return c.prove(ctx, site, file.Name, made)
		})
	})
	return command
}
