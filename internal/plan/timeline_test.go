package plan

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestCriticalPathFollowsTheLongestWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Graph
		add := func(title string, length time.Duration, after ...*Step) *Step {
			return g.Add(Step{Title: title, Await: func(context.Context) error {
				<-time.After(length)
				return nil
			}}, after...)
		}
		first := add("first", time.Second)
		add("join", time.Second, add("quick", time.Second, first), add("slow", 3*time.Second, first))
		add("aside", 4*time.Second)
		if err := g.Run(t.Context(), 8, func(*Step, State) {}); err != nil {
			t.Fatal(err)
		}
		var got string
		for _, span := range g.CriticalPath() {
			got += fmt.Sprint(span.Title, " ", span.Ended.Sub(span.Began), " ")
		}
		if want := "first 1s slow 3s join 1s "; got != want {
			t.Errorf("got %q, not %q", got, want)
		}
	})
}
