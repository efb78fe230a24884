package ui

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/slipway-k8s/slipway/internal/capi/enroll"
)

// Enrolled has a row for each host, and then what is wrong with any.
func Enrolled(w io.Writer, results []enroll.Result) {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "HOST\tADDRESS\tSTATE")
	for _, r := range results {
		fmt.Fprintf(table, "%s\t%s\t%s\n", cmp.Or(r.Name, r.Target), r.Address, cmp.Or(r.State, "Not enrolled"))
	}
	_ = table.Flush() // as for any other output
	for _, r := range results {
		if r.Message != "" {
			fmt.Fprint(w, Printable(fmt.Sprintf("\n%s: %s\n", cmp.Or(r.Name, r.Target), r.Message)))
		}
	}
}
