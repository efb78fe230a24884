// Package validate reads a cluster file with its manifests and judges them. It opens no connection.
package validate

import (
	"fmt"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Result is fit to act on only when Findings has no error.
type Result struct {
	File     *spec.File
	Objects  []manifest.Object
	Findings rules.Findings
}

// File fails only when the cluster file cannot be read. Everything else is a finding.
func File(path string, now time.Time) (Result, error) {
	file, err := spec.Load(path)
	if err != nil {
		return Result{}, err
	}
	result := Result{File: file}
	for i, entry := range file.Manifests {
		// The parser has reported these.
		if entry == "" || strings.Contains(entry, "://") {
			continue
		}
		subject := fmt.Sprintf("manifests[%d]", i)
		objects, problems, err := manifest.Load(file.Resolve(entry))
		if err != nil {
			result.Findings = append(result.Findings, rules.At(file, rules.Error, "invalid-value", subject,
				fmt.Sprintf("The manifests cannot be read: %v.", err), "Correct the path. It is relative to the cluster file."))
		}
		for _, problem := range problems {
			result.Findings = append(result.Findings, rules.Finding{
				Rule: rules.FormRule(problem.UnknownField), Severity: rules.Error, Subject: subject,
				File: problem.File, Line: problem.Line, Message: problem.Message, Fix: problem.Fix,
			})
		}
		result.Objects = append(result.Objects, objects...)
	}
	result.Findings = append(result.Findings, rules.OnFiles(rules.Input{File: file, Objects: result.Objects, Now: now})...)
	result.Findings = result.Findings.Waive(file.Waive).Sorted()
	return result, nil
}

// Secrets are the values of the file and its manifests that must not be shown.
func (r Result) Secrets() []string {
	return append(r.File.Secrets(), manifest.Secrets(r.Objects)...)
}
