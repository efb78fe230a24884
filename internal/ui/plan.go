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

// Brief leaves out the content of what is new, and counts long lists of it.
const Brief, Full Detail = false, true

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
		hosts[key] = append(hosts[key], placeOf(step))
	}
	for _, key := range order {
		fmt.Fprint(w, Printable(strings.Join(hosts[key], ", ")+": "+key.title+"\n"+key.body))
	}
}

func changes(list []plan.Change, detail Detail) (text string) {
	const briefLimit = 4
	created := 0
	for _, change := range list {
		if change.Action == plan.Create {
			if created++; detail == Brief && created > briefLimit {
				continue
			}
		}
		text += "  " + signs[change.Action] + " " + change.Subject + "\n"
		if change.Diff != "" && (detail == Full || change.Action == plan.Update) {
			text += indent(change.Diff, "      ")
		}
	}
	if detail == Brief && created > briefLimit {
		text += fmt.Sprintf("  + and %d more\n", created-briefLimit)
	}
	return text
}

func placeOf(step *plan.Step) string { return cmp.Or(step.Host, "cluster") }
