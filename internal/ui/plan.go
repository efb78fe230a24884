package ui

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/plan"
)

var signs = map[plan.Action]string{plan.Create: "+", plan.Update: "~", plan.Delete: "-", plan.Run: ">"}

// Detail is how much of a plan to print.
type Detail bool

// Brief leaves out the content of what is new, and only counts most of it.
const (
	Brief Detail = false
	Full  Detail = true
)

// Plan prints the steps that would change something. Hosts whose changes are the same share one entry.
func Plan(w io.Writer, steps []*plan.Step, detail Detail) {
	type entry struct{ title, body string }
	var order []entry
	hosts := map[entry][]string{}
	for _, step := range steps {
		if len(step.Changes()) == 0 {
			continue
		}
		key := entry{step.Title, changes(step.Changes(), detail)}
		if hosts[key] == nil {
			// Beside the same step of other hosts, so that the plan reads in the order of the work.
			at := len(order)
			for i, earlier := range order {
				if earlier.title == key.title {
					at = i + 1
				}
			}
			order = slices.Insert(order, at, key)
		}
		// A host that is restarted twice has the steps around that twice.
		if !slices.Contains(hosts[key], placeOf(step)) {
			hosts[key] = append(hosts[key], placeOf(step))
		}
	}
	for _, key := range order {
		fmt.Fprint(w, Printable(strings.Join(hosts[key], ", ")+": "+key.title+"\n"+key.body))
	}
}

// Entry is some changes of one step, in full. host is empty for the cluster.
func Entry(host, title string, list []plan.Change) string {
	return placeOf(&plan.Step{Host: host}) + ": " + title + "\n" + strings.TrimSuffix(changes(list, Full), "\n")
}

func changes(list []plan.Change, detail Detail) (text string) {
	isNew := func(c plan.Change) bool { return c.Action == plan.Create }
	rest := slices.DeleteFunc(slices.Clone(list), isNew)
	if created := len(list) - len(rest); detail == Brief && created > 1 {
		text = fmt.Sprintf("  + %s, and %d more\n", list[slices.IndexFunc(list, isNew)].Subject, created-1)
		list = rest
	}
	for _, change := range list {
		text += "  " + signs[change.Action] + " " + change.Subject + "\n"
		if change.Diff != "" && (detail == Full || change.Action == plan.Update) {
			text += indent(change.Diff, "      ")
		}
	}
	return text
}

func placeOf(step *plan.Step) string { return cmp.Or(step.Host, "cluster") }
