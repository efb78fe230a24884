package ui

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/slipway-k8s/slipway/internal/inspect"
)

// tabulate aligns the cells that fill separates with tabs.
func tabulate(w io.Writer, fill func(io.Writer)) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fill(table)
	_ = table.Flush() // it writes to memory
	fmt.Fprint(w, Printable(text.String()))
}

// cell keeps a value to one line of a table.
func cell(text string) string { return strings.Join(strings.Fields(text), " ") }

// Inspection prints each host. Full adds every setting, under the file or object that it comes from.
func Inspection(w io.Writer, report inspect.Report, detail Detail) {
	for _, host := range report.Hosts {
		tabulate(w, func(w io.Writer) {
			fmt.Fprintf(w, "%s (%s, %s, %s)\n", host.Name, host.Address, host.Role, cmp.Or(host.System, "did not answer"))
			for _, component := range host.Components {
				state := map[bool]string{true: "running", false: "NOT RUNNING"}[component.Running]
				fmt.Fprintf(w, "  %s\t%s\t%s\t%s\t%s\n", component.Name, component.StartedAs, state, component.Program, component.Definition)
			}
			for _, component := range host.Components {
				if detail == Full {
					settings(w, component)
				}
			}
			fmt.Fprintln(w)
			for _, certificate := range host.Certificates {
				expiry := "no certificate"
				if !certificate.NotAfter.IsZero() {
					expiry = "until " + certificate.NotAfter.UTC().Format(time.DateOnly)
				}
				fmt.Fprintf(w, "  %s\t%s\t%s\t%s\n", certificate.Path, expiry, certificate.Subject, certificate.Server)
			}
			fmt.Fprintln(w)
		})
	}
	tabulate(w, func(w io.Writer) {
		for i, difference := range report.Differences {
			if i == 0 {
				fmt.Fprintln(w, "Where hosts differ:")
			}
			for _, value := range difference.Values {
				fmt.Fprintf(w, "  %s\t%s\t%s\t%s\n", difference.Component, difference.Setting, strings.Join(value.Hosts, ", "), cell(value.Value))
			}
		}
	})
}

func settings(w io.Writer, component inspect.Component) {
	source := ""
	for _, setting := range component.Settings {
		if setting.Source != source {
			source = setting.Source
			fmt.Fprintf(w, "\n  %s, from %s:\n", component.Name, source)
		}
		fmt.Fprintf(w, "    %s = %s\n", setting.Name, cell(setting.Value))
	}
}

// Comparison prints two sides next to each other.
func Comparison(w io.Writer, comparison inspect.Comparison) {
	tabulate(w, func(w io.Writer) {
		if len(comparison.Rows) == 0 {
			fmt.Fprintf(w, "%s and %s do not differ, apart from hosts' own names and addresses.\n", comparison.Left, comparison.Right)
			return
		}
		fmt.Fprintf(w, "COMPONENT\tSETTING\t%s\t%s\n", comparison.Left, comparison.Right)
		for _, row := range comparison.Rows {
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", strings.TrimPrefix(row.Host+": "+row.Component, ": "), row.Setting, cell(row.Left), cell(row.Right))
		}
	})
}
