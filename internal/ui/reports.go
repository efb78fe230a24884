package ui

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/verify"
)

// Checks prints what verify found.
func Checks(w io.Writer, report verify.Report) {
	for _, check := range report.Checks {
		head := fmt.Sprintf("%-8s %-14s ", check.Result, check.Name)
		fmt.Fprint(w, Printable(head+strings.TrimLeft(indent(check.Detail, strings.Repeat(" ", len(head))), " ")))
	}
}

// Matrix prints a grid of the nodes. Where the pairs were sampled, it would be mostly empty, so only failures are listed.
func Matrix(w io.Writer, paths []verify.Path) {
	var nodes []string
	results := map[[2]string]string{}
	for _, path := range paths {
		result := map[verify.Result]string{verify.Passed: "ok", verify.Failed: "FAILED"}[path.Result]
		if path.SmallOnly {
			result = "SMALL"
		}
		nodes, results[[2]string{path.From, path.To}] = append(nodes, path.From), result
	}
	if nodes = slices.Compact(nodes); len(nodes) == 0 {
		return
	}
	tabulate(w, func(w io.Writer) {
		if len(paths) < len(nodes)*(len(nodes)-1) {
			fmt.Fprintf(w, "\n%d sampled paths cover all %d nodes.\n", len(paths), len(nodes))
			for _, path := range paths {
				if path.Result != verify.Passed {
					fmt.Fprintf(w, "%s\t%s\t%s\n", path.From, path.To, results[[2]string{path.From, path.To}])
				}
			}
			return
		}
		fmt.Fprintf(w, "\nFROM \\ TO\t%s\n", strings.Join(nodes, "\t"))
		for _, from := range nodes {
			fmt.Fprint(w, from)
			for _, to := range nodes {
				fmt.Fprint(w, "\t", cmp.Or(results[[2]string{from, to}], "-"))
			}
			fmt.Fprintln(w)
		}
	})
}

// Status prints a cluster's health.
func Status(w io.Writer, status cluster.Status) {
	var text strings.Builder
	fmt.Fprintf(&text, "Cluster  %s %s\nAPI      https://%s\n", status.Name, status.Version, status.Endpoint)
	if status.Ingress != "" {
		fmt.Fprintf(&text, "Ingress  http://%s\n", strings.TrimSuffix(status.Ingress, ":80"))
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nNODE\tADDRESS\tROLE\tREADY\tVERSION\tSERVES")
	for _, node := range status.Nodes {
		var serves []string
		if node.API {
			serves = append(serves, "API")
		}
		if node.HoldsVIP {
			serves = append(serves, "VIP")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%t\t%s\t%s\n", node.Name, node.Address, node.Role, node.Ready, node.Version, strings.Join(serves, ", "))
	}
	if len(status.Workloads) > 0 {
		fmt.Fprintln(table, "\nWORKLOAD\tKIND\tREADY")
	}
	for _, workload := range status.Workloads {
		fmt.Fprintf(table, "%s/%s\t%s\t%d/%d\n", workload.Namespace, workload.Name, workload.Kind, workload.Ready, workload.Wanted)
	}
	_ = table.Flush() // it writes to memory
	text.WriteString("\n")
	for _, problem := range status.Problems {
		text.WriteString("Problem: " + problem + "\n")
	}
	for _, skipped := range status.Skipped {
		text.WriteString("Not checked: " + skipped + "\n")
	}
	if status.Healthy {
		text.WriteString("The cluster is healthy.\n")
	} else {
		text.WriteString("'slipway doctor' looks for the causes.\n")
	}
	fmt.Fprint(w, Printable(text.String()))
}

// Certificates prints when each expires.
func Certificates(w io.Writer, all cluster.Certificates, now time.Time) {
	list := slices.Clone(all.OnHosts)
	for _, served := range all.Ingress {
		list = append(list, cluster.Certificate{Host: "(ingress)", Certificate: served.Certificate})
	}
	slices.SortStableFunc(list, func(a, b cluster.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	tabulate(w, func(w io.Writer) {
		fmt.Fprintln(w, "HOST\tCERTIFICATE\tEXPIRES (UTC)\tLEFT")
		for _, entry := range list {
			left := Count(int(entry.NotAfter.Sub(now).Hours()/24), "day")
			if now.After(entry.NotAfter) {
				left = "EXPIRED"
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", entry.Host, entry.Path, entry.NotAfter.UTC().Format(time.DateTime), left)
		}
	})
	if all.IngressUnread != "" {
		fmt.Fprintf(w, "The ingress's certificates are not listed: %s.\n", all.IngressUnread)
	}
}
