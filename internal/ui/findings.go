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
		text := fmt.Sprintf("%s: %s: %s", place, finding.Severity, finding.Rule)
		if finding.Subject != "" {
			text += " (" + finding.Subject + ")"
		}
		text += "\n" + indent(finding.Message, "  ")
		if finding.Fix != "" {
			text += indent("Fix: "+finding.Fix, "  ")
		}
		fmt.Fprint(w, Printable(text))
	}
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
