// Package rules holds pure functions from the cluster file and facts to findings.
package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/spec"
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
	// Hosts are those that have the fault.
	Hosts   []string `json:"hosts,omitempty"`
	Message string   `json:"message"`
	Fix     string   `json:"fix,omitempty"`
	// Command does the fix: as root on each of Hosts, or anywhere if it starts with kubectl.
	Command string `json:"command,omitempty"`
	// FixedByApply is true when apply does the fix.
	FixedByApply bool `json:"mendedByApply,omitempty"`
	// Symptoms are what follows from the fault.
	Symptoms []string `json:"symptoms,omitempty"`

	// stops are the workloads, besides Subject, that cannot start for it.
	stops []string
}

// Findings is a list of findings.
type Findings []Finding

// Report is findings, and what could not be looked at.
type Report struct {
	Findings Findings     `json:"findings"`
	Skipped  []facts.Skip `json:"skipped"`
}

// place is where a finding points.
type place struct {
	subject, file string
	line          int
}

func (p place) finding(severity Severity, rule, message, fix string) Finding {
	return Finding{Rule: rule, Severity: severity, Subject: p.subject, File: p.file, Line: p.line, Message: message, Fix: fix}
}

func placeIn(file *spec.File, subject string) place {
	return place{subject, file.Path, file.Line(subject)}
}

func placeOf(object manifest.Object) place {
	return place{manifest.Title(object.Unstructured), object.File, object.Line}
}

// At is a finding about a subject of the cluster file.
func At(file *spec.File, severity Severity, rule, subject, message, fix string) Finding {
	return placeIn(file, subject).finding(severity, rule, message, fix)
}

func about(object manifest.Object, severity Severity, rule, message, fix string) Finding {
	return placeOf(object).finding(severity, rule, message, fix)
}

// On says which hosts have the fault.
func (f Finding) On(hosts ...string) Finding {
	f.Hosts = hosts
	return f
}

func (f Finding) run(format string, args ...any) Finding {
	f.Command = fmt.Sprintf(format, args...)
	return f
}

// HasError reports whether any finding stops a run.
func (fs Findings) HasError() bool {
	return slices.ContainsFunc(fs, func(f Finding) bool { return f.Severity == Error })
}

// Errors has a line for each error, for a place that takes only text.
func (fs Findings) Errors() string {
	var lines []string
	for _, finding := range fs {
		if finding.Severity == Error {
			lines = append(lines, strings.TrimSpace(finding.Rule+": "+finding.Message+" "+finding.Fix))
		}
	}
	return strings.Join(lines, "\n")
}

// Waive lowers the findings of the named rules to Info, so that they stay in sight and stop nothing.
func (fs Findings) Waive(names []string) Findings {
	waived := slices.Clone(fs)
	for i, finding := range waived {
		if finding.Severity != Info && slices.Contains(names, finding.Rule) && waivable(finding.Rule) {
			waived[i].Severity, waived[i].Message = Info, finding.Message+" (waived)"
		}
	}
	return waived
}

// Sorted has the gravest findings first, then follows the files.
func (fs Findings) Sorted() Findings { return fs.sorted(nil) }

// ByCause is Sorted with causes before what they can cause.
func (fs Findings) ByCause() Findings { return fs.sorted(ranks) }

func (fs Findings) sorted(ranks map[string]int) Findings {
	order := []Severity{Error, Warning, Info}
	sorted := append(Findings{}, fs...)
	slices.SortStableFunc(sorted, func(a, b Finding) int {
		return cmp.Or(slices.Index(order, a.Severity)-slices.Index(order, b.Severity), ranks[a.Rule]-ranks[b.Rule], cmp.Compare(a.File, b.File), a.Line-b.Line)
	})
	return sorted
}

// some lists the first items, and counts the rest.
func some(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// distinct sorts a list and drops repeats.
func distinct(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// grouping keeps values by key, in the order in which the keys came.
type grouping[Key comparable, Value any] struct {
	keys   []Key
	values map[Key][]Value
}

func (g *grouping[Key, Value]) add(key Key, value Value) {
	if g.values == nil {
		g.values = map[Key][]Value{}
	}
	if g.values[key] == nil {
		g.keys = append(g.keys, key)
	}
	g.values[key] = append(g.values[key], value)
}

func (g *grouping[Key, Value]) all(yield func(Key, []Value) bool) {
	for _, key := range g.keys {
		if !yield(key, g.values[key]) {
			return
		}
	}
}
