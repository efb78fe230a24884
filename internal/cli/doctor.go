package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/ui"
	"github.com/slipway-k8s/slipway/internal/validate"
)

// report ends the command with the exit code that the findings call for.
func (a *app) report(report rules.Report, output format) error {
	if output == formatText {
		ui.Report(a.stdout, report)
	} else if err := writeJSON(a.stdout, report); err != nil {
		return err
	}
	if report.Findings.HasError() {
		return exitFindings
	}
	return nil
}

func (a *app) checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "check", Short: "Judge the file, then survey and probe the hosts and their network", Args: cobra.NoArgs,
		Example: "  slipway check\n  slipway check -f edge.yaml -o json",
	}
	output := outputFlag(command)
	bundle := command.Flags().String("bundle", "", "the bundle that gives the version, if the file has none")
	command.RunE = operation(func(command *cobra.Command, _ []string) error {
		input, err := a.load(*output)
		if err != nil {
			return err
		}
		ctx := command.Context()
		return withOptionalBundle(*bundle, func(bundle *artifact.Bundle) error {
			supplier := a.supplier(input.File, bundle)
			return a.withSite(ctx, input.File, *output, defaultParallel, func(site *cluster.Site) error {
				report, err := site.Check(ctx, cluster.Request{Supplier: supplier, Options: desired.Options{Objects: input.Objects, Now: time.Now()}})
				if err != nil {
					return err
				}
				report.Findings = append(report.Findings, input.Findings...).ByCause()
				return a.report(report, *output)
			})
		})
	})
	return command
}

// outsideFlags are for a cluster that is known by a kubeconfig alone.
func outsideFlags(command *cobra.Command) (kubeconfig, image *string) {
	return command.Flags().String("kubeconfig", "", "use this kubeconfig's cluster, with no cluster file and no SSH"),
		command.Flags().String("image", "", "an image with busybox, for the probe pods")
}

func (a *app) openKubeconfig(command *cobra.Command, path string) (*kube.Client, error) {
	if command.Flag("file").Changed {
		return nil, usageError{errors.New("give either a cluster file or --kubeconfig")}
	}
	kube.LogTo(a.log)
	return kube.FromFile(path)
}

func (a *app) doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "doctor", Short: "Name the root causes of what is wrong with a cluster or with manifests",
		Example: "  slipway doctor\n  slipway doctor --kubeconfig other.yaml --no-probes\n  slipway doctor --manifests apps/",
	}
	output := outputFlag(command)
	kubeconfig, image := outsideFlags(command)
	manifests := command.Flags().StringArray("manifests", nil, "judge only these files, folders or kustomizations; - is standard input")
	noProbes := command.Flags().Bool("no-probes", false, "only read: send no test traffic and start no pod")
	command.MarkFlagsMutuallyExclusive("kubeconfig", "manifests")
	// A shell turns '--manifests *.yaml' into further arguments.
	command.Args = func(command *cobra.Command, args []string) error {
		if len(*manifests) > 0 {
			return nil
		}
		return cobra.NoArgs(command, args)
	}
	command.RunE = operation(func(command *cobra.Command, args []string) error {
		if len(*manifests) > 0 {
			return a.doctorManifests(command, append(*manifests, args...), *output)
		}
		if *kubeconfig == "" {
			return a.doctorSite(command.Context(), !*noProbes, *output)
		}
		api, err := a.openKubeconfig(command, *kubeconfig)
		if err != nil {
			return err
		}
		diagnosis, err := cluster.Outside{API: api, Probe: !*noProbes, Image: *image, Now: time.Now()}.Doctor(command.Context())
		if err != nil {
			return err
		}
		return a.report(diagnosis.Report, *output)
	})
	return command
}

func (a *app) doctorManifests(command *cobra.Command, paths []string, output format) error {
	if command.Flag("file").Changed {
		return usageError{errors.New("give either a cluster file or --manifests; validate judges a file with its manifests")}
	}
	input, err := validate.Manifests(paths, os.Stdin, time.Now())
	if err != nil {
		return err
	}
	a.hide(input)
	return a.report(rules.Report{Findings: input.Findings, Skipped: []facts.Skip{}}, output)
}

// loadToDiagnose stops only for a file that does not say which hosts to look at. Any other fault in it may be the cause that is sought.
func (a *app) loadToDiagnose(output format) (validate.Result, error) {
	input, err := validate.File(a.file, time.Now())
	if err != nil {
		return input, err
	}
	a.hide(input)
	if len(input.File.Problems) > 0 || slices.ContainsFunc(input.Findings, func(f rules.Finding) bool { return f.Rule == "duplicate-host" }) {
		return input, a.stopOnError(input.Findings, output)
	}
	return input, nil
}

func (a *app) doctorSite(ctx context.Context, probe bool, output format) error {
	input, err := a.loadToDiagnose(output)
	if err != nil {
		return err
	}
	return a.withSite(ctx, input.File, output, defaultParallel, func(site *cluster.Site) error {
		diagnosis, err := site.Doctor(ctx, cluster.Request{Options: desired.Options{Objects: input.Objects, Now: time.Now()}, Probe: probe}, input.Findings...)
		if err != nil {
			return err
		}
		return a.report(diagnosis.Report, output)
	})
}
