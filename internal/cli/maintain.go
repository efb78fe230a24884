package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/ui"
)

func (a *app) rebootCommand() *cobra.Command {
	command := &cobra.Command{Use: "reboot [HOST...]", Short: "Drain, reboot and uncordon hosts in turn", Example: "  slipway reboot\n  slipway reboot w1 w2"}
	c := a.changeFlags(command, "reboot", 15*time.Minute)
	c.batchFlag(command)
	command.RunE = c.simply((*cluster.Site).Reboot, false, "The hosts are back.")
	return command
}

func (a *app) resetCommand() *cobra.Command {
	command := &cobra.Command{Use: "reset [HOST...]", Short: "Take from some hosts, or all, what Slipway put there",
		Example: "  slipway reset w3\n  slipway reset"}
	c := a.changeFlags(command, "reset", 5*time.Minute)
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
	command.RunE = a.onSite(output, func(_ context.Context, site *cluster.Site) error {
		list, silent, err := site.Certificates()
		if err != nil {
			return err
		}
		if *output == formatJSON {
			err = writeJSON(a.stdout, struct {
				Certificates []cluster.Certificate `json:"certificates"`
				Findings     rules.Findings        `json:"findings"`
			}{list, silent.Sorted()})
		} else {
			ui.Certificates(a.stdout, list, time.Now())
			ui.Findings(a.stdout, silent)
		}
		if err == nil && silent.HasError() {
			return exitFindings
		}
		return err
	})
	renew := &cobra.Command{Use: "renew [HOST...]", Short: "Renew the certificates host by host, also after they have expired",
		Example: "  slipway certs renew"}
	renew.RunE = a.changeFlags(renew, "certs renew", 5*time.Minute).simply((*cluster.Site).Renew, false,
		"The certificates are renewed. 'slipway kubeconfig' prints the admin's new kubeconfig.")
	command.AddCommand(renew)
	return command
}
