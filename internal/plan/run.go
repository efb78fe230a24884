package plan

import (
	"context"
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
)

// State is how far a step has come.
type State int

// A step with nothing to change or wait for goes straight to Unchanged.
const (
	Applying State = iota
	Awaiting
	Changed
	Unchanged
	Failed
	// Abandoned steps were running when the run was told to stop.
	Abandoned
)

// Observer hears of each step's states. It is called from many goroutines.
type Observer func(*Step, State)

type outcome struct {
	step *Step
	// disturbed is true when this step or one before it changed something.
	disturbed bool
	err       error
}

// Run does an inspected graph, at most limit steps at a time. After a failure it starts nothing more and
// gives up waiting, but lets changes under way finish. Its error joins a *Failure for each step that failed.
func (g *Graph) Run(ctx context.Context, limit int, observe Observer) error {
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	unmet, followers, disturbed := map[*Step]int{}, map[*Step][]*Step{}, map[*Step]bool{}
	var ready []*Step
	for _, step := range g.steps {
		if unmet[step] = len(step.after); unmet[step] == 0 {
			ready = append(ready, step)
		}
		for _, earlier := range step.after {
			followers[earlier] = append(followers[earlier], step)
		}
	}
	outcomes := make(chan outcome)
	var failures []error
	for running := 0; ; running-- {
		for ; running < limit && len(ready) > 0 && waiting.Err() == nil; running++ {
			step, stale := ready[0], disturbed[ready[0]]
			ready = ready[1:]
			go func() { outcomes <- step.run(ctx, waiting, stale, observe) }()
		}
		if running == 0 {
			return errors.Join(append(failures, ctx.Err())...)
		}
		result := <-outcomes
		if result.err != nil {
			failures = append(failures, result.err)
			stopWaiting()
		}
		for _, follower := range followers[result.step] {
			disturbed[follower] = disturbed[follower] || result.disturbed
			if unmet[follower]--; unmet[follower] == 0 {
				ready = append(ready, follower)
			}
		}
	}
}

// run looks again at a step whose inspection is stale, because an earlier step has changed something since.
func (s *Step) run(ctx, waiting context.Context, stale bool, observe Observer) outcome {
	s.began = time.Now()
	defer func() { s.ended = time.Now() }()
	changes, current := s.changes, ctx
	var err error
	if stale && s.Pending != nil && !s.Independent {
		changes, err = s.Pending(ctx)
	}
	if err == nil && len(changes) > 0 {
		observe(s, Applying)
		err = s.Apply(ctx)
	}
	if err == nil && s.Await != nil {
		observe(s, Awaiting)
		current, err = waiting, s.Await(waiting)
	}
	switch {
	case err != nil && current.Err() != nil:
		observe(s, Abandoned)
	case err != nil:
		observe(s, Failed)
		return outcome{step: s, err: s.failure(ctx, err)}
	case len(changes) > 0:
		observe(s, Changed)
	default:
		observe(s, Unchanged)
	}
	return outcome{step: s, disturbed: stale || len(changes) > 0}
}

func (s *Step) failure(ctx context.Context, err error) error {
	failure := &Failure{Step: s, Err: err}
	if s.Explain != nil {
		ctx, cancel := await.Within(ctx, 30*time.Second)
		defer cancel()
		failure.Evidence = s.Explain(ctx)
	}
	return failure
}
