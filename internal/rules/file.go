package rules

import (
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Input is what the rules on files and objects may look at.
type Input struct {
	// File is empty when there is none.
	*spec.File
	Objects []manifest.Object
	// Live is set when the objects are a running cluster's, so that what is not among them does not exist.
	Live *facts.Cluster
	Now  time.Time
}

func (in Input) judge(scopes ...scope) (findings Findings) {
	for _, scope := range scopes {
		for _, rule := range judges[scope] {
			findings = append(findings, rule.input(in)...)
		}
	}
	return findings
}

// OnFiles judges a cluster file and its manifests.
func OnFiles(in Input) Findings {
	findings := onProblems(in.File, in.Problems)
	if in.Unreadable {
		return findings
	}
	return append(findings, in.judge(fileScope, manifestScope, objectScope)...)
}

// OnManifests judges objects that come with no cluster file.
func OnManifests(objects []manifest.Object, now time.Time) Findings {
	return Input{File: new(spec.File), Objects: objects, Now: now}.judge(manifestScope, objectScope)
}

// FormRule is the rule for a fault in a file's form.
func FormRule(unknownField bool) string {
	if unknownField {
		return "unknown-field"
	}
	return "invalid-value"
}

// HostSubject is the path of a field of the file's host number index.
func HostSubject(index int, field string) string { return fmt.Sprintf("hosts[%d].%s", index, field) }

func unknownWaiver(in Input) (findings Findings) {
	for i, name := range in.Waive {
		subject := fmt.Sprintf("waive[%d]", i)
		if rule, known := Lookup(name); rule.Required {
			findings = append(findings, At(in.File, Warning, "invalid-value", subject, name+" cannot be waived.",
				"Remove the waiver and correct what the rule finds."))
		} else if !known {
			findings = append(findings, At(in.File, Warning, "invalid-value", subject, fmt.Sprintf("No rule that can be waived is named %.60q.", name),
				fmt.Sprintf("The nearest is %s.", spec.Nearest(name, Names()))))
		}
	}
	return findings
}
