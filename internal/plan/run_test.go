package plan

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func oneChange(context.Context) ([]Change, error) { return []Change{{Action: Run}}, nil }

// run returns each step's last state, by title.
func run(ctx context.Context, t *testing.T, graph *Graph, limit int) (map[string]State, error) {
	t.Helper()
	if err := graph.Inspect(ctx, limit); err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	states := map[string]State{}
	err := graph.Run(ctx, limit, func(step *Step, state State) {
		mu.Lock()
		defer mu.Unlock()
		states[step.Title] = state
	})
	return states, err
}

func TestRandomGraphsKeepOrderAndBound(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		synctest.Test(t, func(t *testing.T) {
			var graph Graph
			var mu sync.Mutex
			limit, running, peak, done := 1+random.IntN(4), 0, 0, map[*Step]bool{}
			for i := range 40 {
				var after []*Step
				for n := 0; i >= 5 && n < 3; n++ {
					after = append(after, graph.Steps()[random.IntN(i)])
				}
				takes := time.Duration(1+random.IntN(9)) * time.Second
				graph.Add(Step{Title: fmt.Sprint(i), Pending: oneChange, Apply: func(context.Context) error {
					mu.Lock()
					running++
					peak = max(peak, running)
					for _, earlier := range after {
						if !done[earlier] {
							t.Errorf("step %d started before step %s had ended", i, earlier.Title)
						}
					}
					mu.Unlock()
					time.Sleep(takes) // on the bubble's own clock
					mu.Lock()
					defer mu.Unlock()
					running, done[graph.Steps()[i]] = running-1, true
					return nil
				}}, after...)
			}
			if _, err := run(t.Context(), t, &graph, limit); err != nil || len(done) != 40 || peak != limit {
				t.Errorf("%d steps ran, %d at once with a limit of %d: %v", len(done), peak, limit, err)
			}
		})
	}
}

func TestLooksAgainOnlyAfterAChange(t *testing.T) {
	var graph Graph
	broken, looks := false, 0
	first := graph.Add(Step{Title: "first", Pending: oneChange, Apply: func(context.Context) error { broken = true; return nil }})
	graph.Add(Step{Title: "follower", Apply: func(context.Context) error { return nil }, Pending: func(ctx context.Context) ([]Change, error) {
		if broken {
			return oneChange(ctx)
		}
		return nil, nil
	}}, graph.Add(Step{Title: "between"}, first))
	graph.Add(Step{Title: "apart", Pending: func(context.Context) ([]Change, error) { looks++; return nil, nil }}, nil)
	states, err := run(t.Context(), t, &graph, 1)
	if err != nil || states["follower"] != Changed || states["apart"] != Unchanged || looks != 1 || graph.ChangeCount() != 1 {
		t.Errorf("states %v after %d looks: %v", states, looks, err)
	}
}

func untilEnded(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestFailureLetsChangesFinishAndStartsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var graph Graph
		graph.Add(Step{
			Host: "w1", Title: "fails", Pending: oneChange,
			Apply:   func(context.Context) error { return errors.New("no space") },
			Explain: func(context.Context) string { return "the journal" },
		})
		slow := graph.Add(Step{Title: "slow", Pending: oneChange, Apply: func(ctx context.Context) error {
			time.Sleep(time.Minute)
			return ctx.Err()
		}})
		graph.Add(Step{Title: "waits", Await: untilEnded})
		graph.Add(Step{Title: "later"}, slow)
		states, err := run(t.Context(), t, &graph, 8)
		if want := (map[string]State{"fails": Failed, "slow": Changed, "waits": Abandoned}); fmt.Sprint(states) != fmt.Sprint(want) {
			t.Errorf("got %v, want %v", states, want)
		}
		if err == nil || err.Error() != "w1: fails: no space\nthe journal" {
			t.Errorf("got %v", err)
		}
	})
}

func TestCancelIsNoFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var graph Graph
	graph.Add(Step{Title: "later"}, graph.Add(Step{Title: "first", Pending: oneChange, Apply: func(ctx context.Context) error {
		cancel()
		return untilEnded(ctx)
	}}))
	states, err := run(ctx, t, &graph, 8)
	if !errors.Is(err, context.Canceled) || errors.As(err, new(*Failure)) || len(states) != 1 || states["first"] != Abandoned {
		t.Errorf("states %v: %v", states, err)
	}
}
