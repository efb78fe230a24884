package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/ui"
	"github.com/slipway-k8s/slipway/internal/validate"
)

// planning is what plan, apply and rehearse start from.
type planning struct {
	bundlePath string
	parallel   int
	wait       time.Duration
	probe      bool

	input  validate.Result
	bundle *artifact.Bundle
}

func planningFlags(command *cobra.Command) *planning {
	p := new(planning)
	command.Flags().StringVar(&p.bundlePath, "bundle", "", "the bundle that supplies every binary, image and add-on manifest")
	command.Flags().IntVar(&p.parallel, "parallel", defaultParallel, "how many steps may run at once")
	return p
}

// open judges the file and opens the bundle, with no connection made. The caller closes the bundle.
func (p *planning) open(a *app, output format) (err error) {
	if p.parallel < 1 {
		return usageError{errors.New("--parallel must be 1 or more")}
	}
	if p.input, err = a.load(output); err != nil {
		return err
	}
	if err := a.stopOnError(cluster.Unsupported(p.input.File), output); err != nil {
		return err
	}
	if p.bundlePath == "" {
		return usageError{errors.New("this Slipway downloads nothing, so it needs --bundle FILE")}
	}
	p.bundle, err = artifact.OpenBundle(p.bundlePath)
	return err
}

func (p *planning) plan(ctx context.Context, site *cluster.Site) (*cluster.Plan, error) {
	made, err := site.Plan(ctx, cluster.Request{Source: p.bundle, Manifests: p.input.Objects, Wait: p.wait, Parallel: p.parallel, Now: time.Now(), Probe: p.probe})
	if err != nil {
		return nil, err
	}
	made.Findings = append(made.Findings, p.input.Findings...).ByCause()
	return made, nil
}

type planReport struct {
	Findings   rules.Findings `json:"findings"`
	Version    string         `json:"version"`
	NewCluster bool           `json:"newCluster"`
	// Steps are those that change something.
	Steps []stepReport `json:"steps"`
}

type stepReport struct {
	Host    string        `json:"host,omitempty"`
	Title   string        `json:"title"`
	Changes []plan.Change `json:"changes"`
}

func reportOf(made *cluster.Plan) planReport {
	report := planReport{made.Findings, made.Version.String(), made.NewCluster, []stepReport{}}
	for _, step := range made.Graph.Steps() {
		if changes := step.Changes(); len(changes) > 0 {
			report.Steps = append(report.Steps, stepReport{step.Host, step.Title, changes})
		}
	}
	return report
}

func printPlan(w io.Writer, name string, made *cluster.Plan, detail ui.Detail) {
	ui.Findings(w, made.Findings)
	ui.Plan(w, made.Graph.Steps(), detail)
	switch count := made.Graph.ChangeCount(); {
	case count == 0:
		fmt.Fprintf(w, "No changes: the cluster %s is as the file says.\n", name)
	case made.NewCluster:
		fmt.Fprintf(w, "\n%s make the new cluster %s, with Kubernetes %s.\n", ui.Count(count, "change"), name, made.Version)
	default:
		fmt.Fprintf(w, "\n%s to the cluster %s.\n", ui.Count(count, "change"), name)
	}
}

func (a *app) planCommand() *cobra.Command {
	command := &cobra.Command{Use: "plan", Short: "Show what apply would do, with diffs", Args: cobra.NoArgs}
	output, p := outputFlag(command), planningFlags(command)
	exitCode := command.Flags().Bool("exit-code", false, "exit with 4 when there are changes")
	command.RunE = operation(func(command *cobra.Command, _ []string) error {
		if err := p.open(a, *output); err != nil {
			return err
		}
		defer p.bundle.Close()
		return a.withSite(command.Context(), p.input.File, *output, p.parallel, func(site *cluster.Site) error {
			made, err := p.plan(command.Context(), site)
			if err != nil {
				return err
			}
			if *output == formatJSON {
				err = writeJSON(a.stdout, reportOf(made))
			} else {
				printPlan(a.stdout, p.input.File.Name, made, ui.Full)
			}
			if err == nil && *exitCode && made.Graph.ChangeCount() > 0 {
				return exitChanges
			}
			return err
		})
	})
	return command
}
