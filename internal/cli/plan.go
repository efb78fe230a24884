package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/ui"
	"github.com/slipway-k8s/slipway/internal/validate"
)

// planning is what plan, apply, restore and rehearse start from.
type planning struct {
	bundlePath string
	request    *cluster.Request

	input validate.Result
	// bundle is nil for a run that downloads.
	bundle *artifact.Bundle
}

func planningFlags(command *cobra.Command, request *cluster.Request) *planning {
	p := &planning{request: request}
	command.Flags().StringVar(&p.bundlePath, "bundle", "", "a bundle that supplies every binary, image and add-on manifest, in place of downloads")
	command.Flags().IntVar(&request.Parallel, "parallel", defaultParallel, "how many steps may run at once")
	return p
}

func (p *planning) scopeFlags(command *cobra.Command) {
	command.Flags().StringSliceVar(&p.request.Limit, "limit", nil, "change only these hosts, and leave add-ons, manifests and removals for later")
	command.Flags().BoolVar(&p.request.Prune, "prune", false, "let --yes remove the hosts that have left the file")
	command.Flags().StringVar(&p.request.BackupPath, "backup", "", "the file for the backup before an upgrade (default: the control-plane hosts keep it)")
}

// open judges the file and opens the bundle, with no connection made. The caller calls close.
func (p *planning) open(a *app, output format) (err error) {
	if p.input, err = a.load(output); err != nil {
		return err
	}
	if p.request.BackupPath != "" {
		if err := backup.MayReplace(p.request.BackupPath); err != nil {
			return err
		}
	}
	return p.openBundle(a, output)
}

func (p *planning) openBundle(a *app, output format) (err error) {
	if p.request.Parallel < 1 {
		return usageError{errors.New("--parallel must be 1 or more")}
	}
	if err := a.mayBuild(p.input.File, output); err != nil {
		return err
	}
	if p.bundlePath != "" {
		p.bundle, err = artifact.OpenBundle(p.bundlePath)
	}
	p.request.Supplier, p.request.Objects, p.request.Now = a.supplier(p.input.File, p.bundle), p.input.Objects, time.Now()
	return err
}

func (p *planning) close() {
	if p.bundle != nil {
		_ = p.bundle.Close() // it was only read
	}
}

func (p *planning) plan(ctx context.Context, site *cluster.Site) (*cluster.Plan, error) {
	made, err := site.Plan(ctx, *p.request)
	if err != nil {
		return nil, err
	}
	made.Findings = append(made.Findings, p.input.Findings...).ByCause()
	return made, nil
}

type planReport struct {
	Findings   rules.Findings `json:"findings"`
	Version    spec.Version   `json:"version,omitzero"`
	NewCluster bool           `json:"newCluster"`
	Removes    []string       `json:"removes,omitempty"`
	Abandons   []state.Volume `json:"strands,omitempty"`
	Notes      []string       `json:"notes,omitempty"`
	// Steps are those that change something.
	Steps []stepReport `json:"steps"`
}

type stepReport struct {
	Host    string        `json:"host,omitempty"`
	Title   string        `json:"title"`
	Changes []plan.Change `json:"changes"`
}

func reportOf(made *cluster.Plan) planReport {
	loss := made.Loss()
	report := planReport{made.Findings.ByCause(), made.Version, made.NewCluster, loss.Hosts, loss.Volumes, made.Notes, []stepReport{}}
	for _, step := range made.Steps.Steps() {
		if changes := step.Changes(); len(changes) > 0 {
			report.Steps = append(report.Steps, stepReport{step.Host, step.Title, changes})
		}
	}
	return report
}

func notesOf(made *cluster.Plan) []string {
	notes := slices.Clone(made.Notes)
	for _, volume := range made.Loss().Volumes {
		notes = append(notes, fmt.Sprintf("The volume %s (claim: %s) will be out of reach. Its files stay where they are.",
			volume.Name, cmp.Or(volume.Claim, "none")))
	}
	return notes
}

func printPlan(w io.Writer, name string, made *cluster.Plan, detail ui.Detail) {
	ui.Findings(w, made.Findings)
	ui.Plan(w, made.Steps.Steps(), detail)
	if notes := notesOf(made); len(notes) > 0 {
		fmt.Fprint(w, ui.Printable("\n"+strings.Join(notes, "\n")+"\n"))
	}
	switch count := made.Steps.ChangeCount(); {
	case count == 0 && made.Version.IsZero():
		fmt.Fprintln(w, "There is nothing to do.")
	case count == 0:
		fmt.Fprintf(w, "No changes: the cluster %s is as the file says.\n", name)
	case made.NewCluster:
		fmt.Fprintf(w, "\n%s make the new cluster %s, with Kubernetes %s.\n", ui.Count(count, "change"), name, made.Version)
	default:
		fmt.Fprintf(w, "\n%s to the cluster %s.\n", ui.Count(count, "change"), name)
	}
}

func (a *app) planCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "plan", Short: "Show what apply would do, with diffs", Args: cobra.NoArgs,
		Example: "  slipway plan\n  slipway plan --exit-code --limit w1\n  slipway plan --out plan.json",
	}
	output, p := outputFlag(command), planningFlags(command, new(cluster.Request))
	p.scopeFlags(command)
	exitCode := command.Flags().Bool("exit-code", false, "exit with 4 when there are changes")
	out := command.Flags().String("out", "", "also save the plan in this file, for 'apply --plan'")
	command.RunE = operation(func(command *cobra.Command, _ []string) error {
		if command.Flags().Changed("out") {
			if err := mayReplacePlan(*out); err != nil {
				return err
			}
		}
		if err := p.open(a, *output); err != nil {
			return err
		}
		defer p.close()
		return a.withSite(command.Context(), p.input.File, *output, p.request.Parallel, func(site *cluster.Site) error {
			made, err := p.plan(command.Context(), site)
			if err == nil && *out != "" {
				err = p.save(command.Context(), made, a.secrets, *out)
			}
			if err != nil {
				return err
			}
			if *output == formatJSON {
				err = writeJSON(a.stdout, reportOf(made))
			} else {
				printPlan(a.stdout, p.input.File.Name, made, ui.Full)
			}
			if err == nil && *exitCode && made.Steps.ChangeCount() > 0 {
				return exitChanges
			}
			return err
		})
	})
	return command
}
