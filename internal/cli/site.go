package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const defaultParallel = 32

// withSite connects to the file's hosts for work, and reports a refusal as findings.
func (a *app) withSite(ctx context.Context, file *spec.File, output format, parallel int, work func(*cluster.Site) error) error {
	return a.openSite(ctx, file, output, observe.Options{Parallel: parallel}, work)
}

func (a *app) openSite(ctx context.Context, file *spec.File, output format, options observe.Options, work func(*cluster.Site) error) error {
	kube.LogTo(a.log)
	dialer, err := a.dialer()
	if err != nil {
		return err
	}
	options.Dialer, options.Secrets = dialer, a.secrets
	site, err := cluster.Open(ctx, file, options)
	if err == nil {
		defer site.Close()
		err = work(site)
	}
	if refusal, ok := errors.AsType[*rules.Refusal](err); ok {
		a.log.Error("refused", "findings", refusal.Findings)
		return a.stopOnError(refusal.Findings, output)
	}
	if errors.As(err, new(rules.UsageError)) {
		return usageError{err}
	}
	return err
}

// onSite is the body of a command that uses a cluster as it is.
func (a *app) onSite(output *format, work func(context.Context, *cluster.Site) error) func(*cobra.Command, []string) error {
	return operation(func(command *cobra.Command, _ []string) error {
		file, err := a.loadHosts(*output)
		if err != nil {
			return err
		}
		ctx := command.Context()
		return a.withSite(ctx, file, *output, defaultParallel, func(site *cluster.Site) error { return work(ctx, site) })
	})
}
