package ui

import (
	"fmt"
	"io"
	"strings"

	"github.com/slipway-k8s/slipway/internal/rules"
)

func seenFrom(rule rules.Rule) string {
	return strings.NewReplacer("F", "files", "H", "hosts", "L", "live", " ", ", ").Replace(rule.Seen)
}

// Rule explains one rule.
func Rule(w io.Writer, rule rules.Rule) {
	fmt.Fprintf(w, "%s\n  Fault: %s\n  Fix: %s\n  Seen from: %s\n", rule.Name, rule.Fault, rule.Fix, seenFrom(rule))
	if len(rule.Causes) > 0 {
		fmt.Fprintf(w, "  Can cause: %s\n", strings.Join(rule.Causes, ", "))
	}
	if rule.Required {
		fmt.Fprintln(w, "  It cannot be waived.")
	} else {
		fmt.Fprintf(w, "  To waive it, put 'waive: [%s]' in the cluster file.\n", rule.Name)
	}
}

// RuleList gives a line for each rule.
func RuleList(w io.Writer) {
	tabulate(w, func(w io.Writer) {
		for _, rule := range rules.Catalog {
			fmt.Fprintf(w, "%s\t%s\n", rule.Name, rule.Fault)
		}
	})
}

// RulesPage is the manual's page on rules.
func RulesPage(w io.Writer) {
	fmt.Fprint(w, `# Rules

This page is made from the table behind `+"`slipway explain RULE`"+`. A cause stands before what it can cause, and reports
follow this order. A rule is seen from the cluster file and manifests (files), from hosts over SSH (hosts), or from the
running cluster (live). Those with an asterisk cannot be waived. See [Finding faults](diagnosis.md).

| Rule | Seen from | Fault | Fix |
|---|---|---|---|
`)
	for _, rule := range rules.Catalog {
		mark := map[bool]string{true: `\*`}[rule.Required]
		fmt.Fprintf(w, "| `%s`%s | %s | %s | %s |\n", rule.Name, mark, seenFrom(rule), rule.Fault, rule.Fix)
	}
}
