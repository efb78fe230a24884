// Package plan is a graph of steps and the scheduler that runs it. It knows nothing of Kubernetes.
package plan

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// Action is the kind of a change.
type Action string

// The kinds of change.
const (
	Create Action = "create"
	Update Action = "update"
	Delete Action = "delete"
	Run    Action = "run"
)

// Change is one difference between what is and what should be.
type Change struct {
	Action  Action `json:"action"`
	Subject string `json:"subject"`
	// Diff never holds a secret.
	Diff string `json:"diff,omitempty"`
	// Upgrade is true when a program gives way to another release.
	Upgrade bool `json:"upgrade,omitempty"`
}

// Step is one piece of work. A step that only waits has no Pending and no Apply.
type Step struct {
	// Host is empty for work on the cluster as a whole.
	Host  string
	Title string
	// Pending says what Apply would change. It changes nothing, and copes with earlier steps not having run.
	Pending func(context.Context) ([]Change, error)
	// Apply is called only when something is pending.
	Apply func(context.Context) error
	// Await returns once the step's result works. It is called whether or not anything changed.
	Await func(context.Context) error
	// Explain fetches the lines that say why the step failed.
	Explain func(context.Context) string
	// Independent is true when no earlier step changes what is pending, so that one look is enough.
	Independent bool
	// When, if set, says whether the step is needed at all. It may go by the Changes of steps that have no When.
	When func() bool

	after   []*Step
	changes []Change
	// began and ended are zero until it has run.
	began, ended time.Time
}

// Changes is what was pending when the graph was inspected.
func (s *Step) Changes() []Change { return s.changes }

// Graph is steps and their order. A step follows only steps that were added before it, so there is no cycle.
type Graph struct{ steps []*Step }

// Add puts a step after others. Those that are nil do not count.
func (g *Graph) Add(step Step, after ...*Step) *Step {
	step.after = slices.DeleteFunc(slices.Clone(after), func(s *Step) bool { return s == nil })
	g.steps = append(g.steps, &step)
	return &step
}

// Steps are in an order in which they could run.
func (g *Graph) Steps() []*Step { return g.steps }

// ChangeCount is the number of changes that Inspect found.
func (g *Graph) ChangeCount() (count int) {
	for _, step := range g.steps {
		count += len(step.changes)
	}
	return count
}

// Inspect asks every step what is pending, on at most limit hosts at a time. A host's steps ask together, so that they can share round trips.
func (g *Graph) Inspect(ctx context.Context, limit int) error {
	var always, needed []*Step
	for _, step := range g.steps {
		if step.When == nil {
			always = append(always, step)
		}
	}
	if err := inspect(ctx, limit, always); err != nil {
		return err
	}
	for _, step := range g.steps {
		if step.When != nil && step.When() {
			needed = append(needed, step)
		} else if step.When != nil {
			step.Pending, step.Await = nil, nil
		}
	}
	return inspect(ctx, limit, needed)
}

func inspect(ctx context.Context, limit int, steps []*Step) error {
	var hosts []string
	byHost := map[string][]*Step{}
	for _, step := range slices.DeleteFunc(steps, func(s *Step) bool { return s.Pending == nil }) {
		if byHost[step.Host] == nil {
			hosts = append(hosts, step.Host)
		}
		byHost[step.Host] = append(byHost[step.Host], step)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, host := range hosts {
		group.Go(func() error { return inspectTogether(ctx, byHost[host]) })
	}
	return group.Wait()
}

func inspectTogether(ctx context.Context, steps []*Step) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, step := range steps {
		group.Go(func() (err error) {
			if step.changes, err = step.Pending(ctx); err != nil {
				return &Failure{Step: step, Err: err}
			}
			return nil
		})
	}
	return group.Wait()
}

// Failure is a step that failed.
type Failure struct {
	Step *Step
	Err  error
	// Evidence is what Explain found.
	Evidence string
}

func (f *Failure) Error() string {
	text := fmt.Sprintf("%s: %v", f.Step.Title, f.Err)
	if f.Step.Host != "" {
		text = f.Step.Host + ": " + text
	}
	if f.Evidence != "" {
		text += "\n" + f.Evidence
	}
	return text
}

func (f *Failure) Unwrap() error { return f.Err }
