// Package rules holds pure functions from the cluster file and facts to findings.
package rules

import (
	"fmt"
	"slices"
	"strings"
)

// Severity says whether a finding stops a run.
type Severity string

// The severities. Only Error stops a run.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// Finding is one fault, in the user's own names and numbers, with its fix.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	// Subject is a path into the cluster file, such as hosts[0].address, or an object's name.
	Subject string `json:"subject"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// Findings is a list of findings.
type Findings []Finding

// HasError reports whether any finding stops a run.
func (fs Findings) HasError() bool {
	return slices.ContainsFunc(fs, func(f Finding) bool { return f.Severity == Error })
}

// some lists the first items, and counts the rest.
func some(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}
