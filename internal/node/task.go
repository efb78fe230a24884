// Package node holds the kinds of task from which a machine's preparation is put together.
package node

import (
	"context"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Task is work on one machine. Pending gets a Reader, so looking cannot change anything.
type Task interface {
	Pending(context.Context, host.Reader) ([]plan.Change, error)
	Apply(context.Context, *host.Host) error
}

// Job is a Task whose need is known without a look at the machine.
type Job struct {
	Changes []plan.Change
	Do      func(context.Context, *host.Host) error
}

// Running is the Job of doing one thing.
func Running(subject string, do func(context.Context, *host.Host) error) Job {
	return Job{[]plan.Change{{Action: plan.Run, Subject: subject}}, do}
}

// Commands is the Job of running some.
func Commands(subject string, commands ...host.Command) Job {
	return Running(subject, func(ctx context.Context, machine *host.Host) error { return machine.RunAll(ctx, commands...) })
}

// Pending implements Task.
func (j Job) Pending(context.Context, host.Reader) ([]plan.Change, error) { return j.Changes, nil }

// Apply implements Task.
func (j Job) Apply(ctx context.Context, machine *host.Host) error { return j.Do(ctx, machine) }

// Explainer is a Task that can say why it failed.
type Explainer interface {
	Explain(context.Context, host.Reader) string
}

// Renderer is a Task that can give its text files without a look at the machine.
type Renderer interface {
	Render() (Files, error)
}

// Carrier is a Task that sends artifacts to its machine.
type Carrier interface {
	Blobs() ([]artifact.Blob, error)
}

// Together is for questions to one machine, which then share a round trip.
func Together(questions ...func() error) error {
	var group errgroup.Group
	for _, ask := range questions {
		group.Go(ask)
	}
	return group.Wait()
}

// ImageChanges are those of loading some images.
func ImageChanges(images []artifact.Image) (changes []plan.Change) {
	for _, image := range images {
		changes = append(changes, plan.Change{Action: plan.Create, Subject: "image " + image.Reference})
	}
	return changes
}

// Evidence heads what a host's logs say. When they say nothing, it is empty.
func Evidence(heading, lines string, err error) string {
	if err != nil || lines == "" {
		return ""
	}
	return heading + ":\n    " + strings.ReplaceAll(strings.TrimSpace(lines), "\n", "\n    ") + "\n"
}

// Journal is Evidence from a unit's journal.
func Journal(ctx context.Context, machine host.Reader, unit string) string {
	lines, err := machine.Journal(ctx, unit, 12)
	return Evidence("The journal of "+unit+" ends with", lines, err)
}
