package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/ui"
)

const planKind, maxPlanSize = "Plan", 256 << 20

// savedPlan is a record of what was reviewed. Nothing in it is run: apply plans afresh, and goes on only if it finds the same.
type savedPlan struct {
	APIVersion string       `json:"apiVersion"`
	Kind       string       `json:"kind"`
	Name       string       `json:"name"`
	Limit      []string     `json:"limit,omitempty"`
	Seal       cluster.Seal `json:"seal"`
	Notes      []string     `json:"notes,omitempty"`
	Steps      []stepReport `json:"steps"`
}

func (p *planning) toSave(ctx context.Context, made *cluster.Plan, secrets *redact.Set) (savedPlan, error) {
	seal, err := made.Seal(ctx, p.input.File)
	saved := savedPlan{spec.APIVersion, planKind, p.input.File.Name, p.request.Limit, seal, notesOf(made), reportOf(made).Steps}
	return saved.masked(secrets), err
}

func (s savedPlan) masked(secrets *redact.Set) savedPlan {
	s.Notes, s.Steps = slices.Clone(s.Notes), slices.Clone(s.Steps)
	for i, note := range s.Notes {
		s.Notes[i] = secrets.String(note)
	}
	for i, step := range s.Steps {
		s.Steps[i].Changes = nil
		for _, change := range step.Changes {
			change.Subject, change.Diff = secrets.String(change.Subject), secrets.String(change.Diff)
			s.Steps[i].Changes = append(s.Steps[i].Changes, change)
		}
	}
	return s
}

func (p *planning) save(ctx context.Context, made *cluster.Plan, secrets *redact.Set, path string) error {
	saved, err := p.toSave(ctx, made, secrets)
	var text bytes.Buffer
	if err := errors.Join(err, writeJSON(&text, saved)); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o600)
}

func readPlan(path string) (saved savedPlan, _ error) {
	source, err := os.Open(path)
	if err != nil {
		return saved, fmt.Errorf("read the saved plan: %w", err)
	}
	defer source.Close()
	content, err := io.ReadAll(io.LimitReader(source, maxPlanSize+1))
	switch {
	case err != nil:
		return saved, fmt.Errorf("read the saved plan: %w", err)
	case len(content) > maxPlanSize:
		return saved, fmt.Errorf("%s is larger than the limit of 256 MiB for a saved plan", path)
	case json.Unmarshal([]byte(spec.Attachment{Content: string(content)}.Text()), &saved) != nil || saved.Kind != planKind:
		return saved, fmt.Errorf("%s is no saved plan; 'slipway plan --out FILE' writes one", path)
	case saved.APIVersion != spec.APIVersion:
		return saved, fmt.Errorf("%s has the format %q, and this Slipway reads %s; make the plan again", path, saved.APIVersion, spec.APIVersion)
	}
	return saved, nil
}

func mayReplacePlan(path string) error {
	if path == "" {
		return usageError{errors.New("--out needs the name of a file")}
	}
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return nil
	}
	if _, err := readPlan(path); err != nil {
		return fmt.Errorf("%s exists and is no saved plan, so it is left alone; give --out another name", path)
	}
	return nil
}

func (p *planning) requireReviewed(ctx context.Context, made *cluster.Plan, secrets *redact.Set, reviewed savedPlan) error {
	fresh, err := p.toSave(ctx, made, secrets)
	if err != nil {
		return err
	}
	return reviewed.requireSame(fresh)
}

// requireSame says the first way in which a fresh plan differs.
func (s savedPlan) requireSame(fresh savedPlan) error {
	reviewed, found := s.entries(), fresh.entries()
	var reason string
	switch {
	case s.Name != fresh.Name:
		reason = "it is for the cluster " + s.Name
	case s.Seal.Cluster != fresh.Seal.Cluster:
		reason = "the cluster has been made, reset or replaced since, or these are other machines"
	case s.Seal.Files != fresh.Seal.Files:
		reason = "the cluster file has changed, or a file or password that it names"
	case s.Seal.Artifacts != fresh.Seal.Artifacts:
		reason = "the bundle or the downloads are not the same"
	case !reviewed.IsSuperset(found):
		reason = "this was not in it:\n" + sets.List(found.Difference(reviewed))[0]
	case !found.IsSuperset(reviewed):
		reason = "this is in it, and is no longer planned:\n" + sets.List(reviewed.Difference(found))[0]
	default:
		return nil
	}
	return declined("the saved plan is out of date, as " + reason + "\nMake a new one with 'slipway plan --out FILE', and review that.")
}

// entries have each note and each change as the plan prints it.
func (s savedPlan) entries() sets.Set[string] {
	entries := sets.New(s.Notes...)
	for _, step := range s.Steps {
		for _, change := range step.Changes {
			entries.Insert(ui.Entry(step.Host, step.Title, []plan.Change{change}))
		}
	}
	return entries
}
