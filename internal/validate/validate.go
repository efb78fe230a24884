// Package validate reads a cluster file with its manifests and judges them. It opens no connection.
package validate

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/chart"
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
	file.Attach()
	result := Parsed(file, now)
	if !file.Unreadable {
		result.Findings = append(result.Findings, rules.OnSettings(file, now)...).Waive(file.Waive).Sorted()
	}
	return result, nil
}

// Passwords finds the variables that the file names and that are not set. Only commands that use them need them.
func Passwords(file *spec.File) (findings rules.Findings) {
	need := func(subject, variable, whose string) {
		if variable != "" && os.Getenv(variable) == "" {
			findings = append(findings, rules.At(file, rules.Error, "invalid-value", subject+".passwordEnv", "The variable "+variable+" is not set.",
				"Export it, with the password for "+whose+"."))
		}
	}
	for i, registry := range file.Registries {
		need(fmt.Sprintf("registries[%d]", i), registry.PasswordEnv, registry.Name)
	}
	for subject, bgp := range map[string]spec.BGP{"loadBalancer.bgp": file.LoadBalancer.BGP, "network.calico.bgp": file.Network.Calico.BGP} {
		for i, peer := range bgp.Peers {
			need(fmt.Sprintf("%s.peers[%d]", subject, i), peer.PasswordEnv, "the router "+peer.Address.String())
		}
	}
	return findings.Sorted()
}

// Parsed is File for one that has been read, without the rules on settings, which only a command that applies them needs.
func Parsed(file *spec.File, now time.Time) Result {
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
		result.add(subject, objects, problems)
	}
	for i, entry := range file.Charts {
		if problems := chartPastLimits(file, entry); len(problems) > 0 {
			result.add(fmt.Sprintf("charts[%d]", i), nil, problems)
			continue
		}
		// What the parser has reported would only be reported again.
		if err := chart.Check(file, entry); err != nil && len(file.Problems) == 0 {
			result.Findings = append(result.Findings, rules.At(file, rules.Error, "invalid-value", fmt.Sprintf("charts[%d]", i),
				fmt.Sprintf("The chart %s cannot be used: %v.", entry.Name, err), "Correct the chart or its values. Paths are relative to the cluster file."))
		}
	}
	result.Findings = append(result.Findings, rules.OnFiles(rules.Input{File: file, Objects: result.Objects, Now: now})...)
	result.Findings = result.Findings.Waive(file.Waive).Sorted()
	return result
}

func (r *Result) add(subject string, objects []manifest.Object, problems []manifest.Problem) {
	for _, problem := range problems {
		r.Findings = append(r.Findings, rules.Finding{
			Rule: rules.FormRule(problem.UnknownField), Severity: rules.Error, Subject: subject,
			File: problem.File, Line: problem.Line, Message: problem.Message, Fix: problem.Fix,
		})
	}
	r.Objects = append(r.Objects, objects...)
}

// Manifests judges files, folders and kustomizations with no cluster file. The path - stands for stdin.
func Manifests(paths []string, stdin io.Reader, now time.Time) (Result, error) {
	result := Result{File: new(spec.File)}
	for _, path := range paths {
		load := manifest.Load
		if path == "-" {
			load = func(string) ([]manifest.Object, []manifest.Problem, error) {
				return manifest.Read("standard input", stdin)
			}
		}
		objects, problems, err := load(path)
		if err == nil && len(objects)+len(problems) == 0 {
			err = fmt.Errorf("%s holds no object", path)
		}
		if err != nil {
			return result, fmt.Errorf("read the manifests: %w", err)
		}
		result.add("", objects, problems)
	}
	result.Findings = append(result.Findings, rules.OnManifests(result.Objects, now)...).ByCause()
	return result, nil
}

// Secrets are the values of the file and its manifests that must not be shown.
func (r Result) Secrets() []string {
	return append(r.File.Secrets(), manifest.Secrets(r.Objects)...)
}

// Names are what reports must be able to show, even where a Secret holds the same word, such as a user named postgres.
func (r Result) Names() []string {
	names := append(manifest.Names(r.Objects), r.File.Path, r.File.Name)
	for _, host := range r.File.Hosts {
		names = append(names, host.Name)
	}
	for _, entry := range r.File.Charts {
		names = append(names, entry.Name, entry.Namespace)
	}
	return names
}
