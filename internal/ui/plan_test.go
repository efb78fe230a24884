package ui

import (
	"context"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/plan"
)

func TestPlanFoldsEqualHosts(t *testing.T) {
	var graph plan.Graph
	add := func(host, title string, changes ...plan.Change) {
		graph.Add(plan.Step{Host: host, Title: title, Pending: func(context.Context) ([]plan.Change, error) { return changes, nil }})
	}
	created := []plan.Change{{Action: plan.Create, Subject: "/a", Diff: "+text\n"}, {Action: plan.Create, Subject: "/b"}}
	add("one", "Install", created...)
	add("", "Apply", plan.Change{Action: plan.Delete, Subject: "Node \x1b[2Jold"})
	add("two", "Install", plan.Change{Action: plan.Update, Subject: "/a", Diff: "-old\n+text\n"})
	add("three", "Install", created...)
	add("one", "Install", created...)
	add("four", "Install")
	if err := graph.Inspect(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	const rest = "two: Install\n  ~ /a\n      -old\n      +text\ncluster: Apply\n  - Node [2Jold\n"
	for detail, want := range map[Detail]string{
		Full:  "one, three: Install\n  + /a\n      +text\n  + /b\n" + rest,
		Brief: "one, three: Install\n  + /a, and 1 more\n" + rest,
	} {
		var got strings.Builder
		if Plan(&got, graph.Steps(), detail); got.String() != want {
			t.Errorf("got:\n%swant:\n%s", &got, want)
		}
	}
}
