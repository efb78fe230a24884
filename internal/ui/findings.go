// Package ui prints findings, plans, progress and reports. It makes no decisions.
package ui

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/slipway-k8s/slipway/internal/rules"
)

// Findings prints each finding where editors can follow it, with its fix below.
func Findings(w io.Writer, findings rules.Findings) {
	for _, finding := range findings {
		place := finding.File
		if finding.Line > 0 {
			place += fmt.Sprint(":", finding.Line)
		}
		text := strings.TrimPrefix(fmt.Sprintf("%s: %s: %s", place, finding.Severity, finding.Rule), ": ")
		if finding.Subject != "" {
			text += " (" + finding.Subject + ")"
		}
		text += "\n" + indent(finding.Message, "  ")
		for _, symptom := range finding.Symptoms {
			text += indent("→ "+symptom, "  ")
		}
		fmt.Fprint(w, Printable(text+fixOf(finding)))
	}
}

func fixOf(finding rules.Finding) (text string) {
	if finding.FixedByApply && finding.Severity == rules.Info {
		return "  apply fixes this.\n"
	}
	if finding.Fix != "" {
		text = indent("Fix: "+finding.Fix, "  ")
	}
	// A command's further lines stay as they are, so that they can be pasted.
	if strings.HasPrefix(finding.Command, "kubectl") {
		text += "    " + finding.Command + "\n"
	} else if finding.Command != "" {
		text += "  As root on " + strings.Join(finding.Hosts, ", ") + ":\n    " + finding.Command + "\n"
	}
	if finding.FixedByApply {
		text += "  On a cluster of Slipway's, apply fixes this.\n"
	}
	return text
}

// Report prints findings, then what was not checked, then a count.
func Report(w io.Writer, report rules.Report) {
	Findings(w, report.Findings)
	for _, skip := range report.Skipped {
		fmt.Fprint(w, Printable(fmt.Sprintf("skipped: %s\n%s", strings.Join(skip.Rules, ", "), indent(skip.Reason, "  "))))
	}
	counts := map[rules.Severity]int{}
	for _, finding := range report.Findings {
		counts[finding.Severity]++
	}
	summary := Count(counts[rules.Error], "error") + ", " + Count(counts[rules.Warning], "warning")
	if len(report.Skipped) > 0 {
		summary += ", and some checks skipped"
	}
	fmt.Fprintln(w, summary+".")
}

// Printable drops the control characters with which text from a file or a host could drive the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

// indent prefixes every line, and ends the last one.
func indent(text, prefix string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+prefix) + "\n"
}

// Count is "1 host" or "2 hosts".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
