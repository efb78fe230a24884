package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/ui"
)

const defaultParallel = 32

// withSite connects to the file's hosts for work, and reports a refusal as findings.
func (a *app) withSite(ctx context.Context, file *spec.File, output format, parallel int, work func(*cluster.Site) error) error {
	kube.LogTo(a.log)
	site, err := cluster.Open(ctx, file, cluster.Options{Log: a.log, Secrets: a.secrets, Parallel: parallel})
	if err == nil {
		defer site.Close()
		err = work(site)
	}
	if refusal, ok := errors.AsType[*cluster.Refusal](err); ok {
		a.log.Error("refused", "findings", refusal.Findings)
		return a.stopOnError(refusal.Findings, output)
	}
	return err
}

// onSite is the body of a command that uses a cluster as it is.
func (a *app) onSite(output *format, work func(context.Context, *cluster.Site) error) func(*cobra.Command, []string) error {
	return operation(func(command *cobra.Command, _ []string) error {
		input, err := a.load(*output)
		if err != nil {
			return err
		}
		ctx := command.Context()
		return a.withSite(ctx, input.File, *output, defaultParallel, func(site *cluster.Site) error { return work(ctx, site) })
	})
}

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status", Short: "Show the cluster's health at a glance", Args: cobra.NoArgs}
	output := outputFlag(command)
	command.RunE = a.onSite(output, func(ctx context.Context, site *cluster.Site) error {
		status, err := site.Status(ctx)
		if err != nil {
			return err
		}
		if *output == formatJSON {
			err = writeJSON(a.stdout, status)
		} else {
			ui.Status(a.stdout, status)
		}
		if err == nil && !status.Healthy {
			return exitFailed
		}
		return err
	})
	return command
}

func (a *app) kubeconfigCommand() *cobra.Command {
	return &cobra.Command{
		Use: "kubeconfig", Short: "Print the admin's kubeconfig", Args: cobra.NoArgs,
		// Standard output is usually a file, where nobody would see a finding.
		PreRun: func(*cobra.Command, []string) { a.stdout = a.stderr },
		RunE: a.onSite(new(formatText), func(ctx context.Context, site *cluster.Site) error {
			config, err := site.Kubeconfig(ctx)
			if err == nil {
				_, err = os.Stdout.Write(config)
			}
			return err
		}),
	}
}
