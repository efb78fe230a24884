package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cluster"
)

func (a *app) applyCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "apply", Short: "Make the hosts the cluster that the file describes, and prove that it works", Args: cobra.NoArgs,
		Example: "  slipway apply\n  slipway apply --limit w1\n  slipway apply --bundle bundle.tar --yes --prune\n" +
			"  slipway apply --plan plan.json --yes\n  slipway apply --trace trace.json",
	}
	c := a.changeFlags(command, "apply", defaultWait)
	p := planningFlags(command, &c.request)
	p.scopeFlags(command)
	c.batchFlag(command)
	command.Flags().TextVar(&c.request.Share, "share", cluster.ShareAuto, "whether hosts fetch programs and images from each other: auto, on or off")
	c.abandonFlag(command)
	trace := command.Flags().String("trace", "", "write a timeline that Perfetto opens to this file, and end with the run's critical path")
	planPath := command.Flags().String("plan", "", "change nothing unless the plan is the one that 'plan --out' saved in this file")
	command.MarkFlagsMutuallyExclusive("plan", "limit")
	command.RunE = operation(func(command *cobra.Command, _ []string) (err error) {
		// An empty name, as from a variable that is not set, must not skip the review.
		reviewed, isReviewed := savedPlan{}, command.Flags().Changed("plan")
		if isReviewed {
			if reviewed, err = readPlan(*planPath); err != nil {
				return err
			}
			c.request.Limit = reviewed.Limit
		}
		if err := p.open(a, *c.output); err != nil {
			return err
		}
		defer p.close()
		ctx, file := command.Context(), p.input.File
		timeline, err := openTrace(*trace)
		if err != nil {
			return err
		}
		return c.locked(ctx, file, func(site *cluster.Site) error {
			made, err := p.plan(ctx, site)
			if err == nil && isReviewed {
				err = p.requireReviewed(ctx, made, a.secrets, reviewed)
			}
			if err != nil {
				return err
			}
			if err = c.carryOut(ctx, file.Name, made, false); err == nil {
				err = c.prove(ctx, site, file.Name, made)
			}
			if timeline != nil {
				err = errors.Join(err, c.endTrace(timeline, made.Steps))
			}
			return err
		})
	})
	return command
}
