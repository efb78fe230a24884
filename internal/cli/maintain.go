package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/ui"
	"github.com/slipway-k8s/slipway/internal/workflow"
)

// upkeepCommand runs a workflow on the named members, or on all. done is printed after it.
func (a *app) upkeepCommand(name, short string, decide workflow.Func, done string) *cobra.Command {
	command := &cobra.Command{Use: name + " [HOST...]", Short: short, Example: fmt.Sprintf("  slipway %s\n  slipway %[1]s w1 w2", name)}
	c := a.changeFlags(command, name, 15*time.Minute)
	c.batchFlag(command)
	command.RunE = c.simply(upkeep(workflow.CheckMembers, decide), false, done)
	return command
}

func upkeep(check cluster.Check, decide workflow.Func) planner {
	return func(site *cluster.Site, ctx context.Context, request cluster.Request) (*cluster.Plan, error) {
		return site.Upkeep(ctx, request, check, decide)
	}
}

func (a *app) resetCommand() *cobra.Command {
	command := &cobra.Command{Use: "reset [HOST...]", Short: "Take from some hosts, or all, what Slipway put there",
		Example: "  slipway reset w3\n  slipway reset"}
	c := a.changeFlags(command, "reset", defaultWait)
	c.abandonFlag(command)
	command.Flags().BoolVar(&c.withoutAPI, "without-api", false,
		"with --yes, wipe the hosts even if the API does not answer, with no drain and no look at their volumes")
	command.RunE = c.simply((*cluster.Site).Reset, true, "The hosts are reset.")
	return command
}

func (a *app) certsCommand() *cobra.Command {
	command := &cobra.Command{Use: "certs", Short: "List the certificates, the soonest to expire first", Args: cobra.NoArgs,
		Example: "  slipway certs\n  slipway certs renew"}
	output := outputFlag(command)
	command.RunE = a.onSite(output, func(ctx context.Context, site *cluster.Site) error {
		all, err := site.Certificates(ctx)
		if err != nil {
			return err
		}
		if *output == formatJSON {
			err = writeJSON(a.stdout, all)
		} else {
			ui.Certificates(a.stdout, all, time.Now())
			ui.Findings(a.stdout, all.Findings)
		}
		if err == nil && all.Findings.HasError() {
			return exitFindings
		}
		return err
	})
	renew := &cobra.Command{Use: "renew [HOST...]", Short: "Renew the certificates host by host, also after they have expired",
		Example: "  slipway certs renew"}
	renew.RunE = a.changeFlags(renew, "certs renew", defaultWait).simply(upkeep(workflow.CheckRenewal, workflow.Renew), false,
		"The certificates are renewed. 'slipway kubeconfig' prints the admin's new kubeconfig.")
	command.AddCommand(renew)
	return command
}
