package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Input is what the rules on files may look at.
type Input struct {
	*spec.File
	Objects []manifest.Object
	Now     time.Time
}

// fileRules must cope with a file whose broken values are left at zero.
var fileRules = []func(Input) Findings{
	duplicateHost, noControlPlane, evenControlPlane, endpointRequired, versionUnsupported, unknownWaiver,
	vipConflict, poolOverlapsHost, poolOverlapsPool, cidrOverlap, podCIDRTooSmall, bgpPeerTwice, proxyExceptions,
	windowsUnsupported, windowsVXLAN, daemonSetWithoutOS,
	definedTwice, referenceMissing, poolNotAdvertised, serviceSelectors, ingressBackendMissing,
}

// OnFiles judges a cluster file and its manifests.
func OnFiles(in Input) Findings {
	var findings Findings
	for _, problem := range in.Problems {
		findings = append(findings, Finding{FormRule(problem.UnknownField), Error, problem.Subject, in.Path, problem.Line, problem.Message, problem.Fix})
	}
	if in.Unreadable {
		return findings
	}
	for _, rule := range fileRules {
		findings = append(findings, rule(in)...)
	}
	return findings
}

// FormRule is the rule for a fault in a file's form.
func FormRule(unknownField bool) string {
	if unknownField {
		return "unknown-field"
	}
	return "invalid-value"
}

// At is a finding about a subject of the cluster file.
func At(file *spec.File, severity Severity, rule, subject, message, fix string) Finding {
	return Finding{rule, severity, subject, file.Path, file.Line(subject), message, fix}
}

func about(object manifest.Object, severity Severity, rule, message, fix string) Finding {
	return Finding{rule, severity, manifest.Title(object.Unstructured), object.File, object.Line, message, fix}
}

// HostSubject is the path of a field of the file's host number index.
func HostSubject(index int, field string) string { return fmt.Sprintf("hosts[%d].%s", index, field) }

// A run cannot go on without what these rules ask for.
var unwaivable = []string{"unknown-field", "invalid-value", "duplicate-host", "no-control-plane", "endpoint-required", "host-unreachable", "not-supported"}

var waivable = []string{
	"even-control-plane", "vip-conflict", "vip-off-subnet", "pool-overlaps-host", "pool-overlaps-pool", "cidr-overlap", "pod-cidr-too-small",
	"version-unsupported", "bgp-peer-twice", "proxy-exceptions", "reference-missing", "pool-not-advertised", "selector-matches-nothing",
	"target-port-unknown", "ingress-backend-missing", "windows-unsupported", "windows-vxlan", "daemonset-without-os",
	"os-unsupported", "address-not-on-host", "cgroup-v1", "cloned-identity",
}

func unknownWaiver(in Input) (findings Findings) {
	for i, rule := range in.Waive {
		subject := fmt.Sprintf("waive[%d]", i)
		if slices.Contains(unwaivable, rule) {
			findings = append(findings, At(in.File, Warning, "invalid-value", subject, rule+" cannot be waived.", "Remove the waiver and correct what the rule finds."))
		} else if !slices.Contains(waivable, rule) {
			findings = append(findings, At(in.File, Warning, "invalid-value", subject, fmt.Sprintf("No rule that can be waived is named %.60q.", rule),
				fmt.Sprintf("The nearest is %s.", spec.Nearest(rule, waivable))))
		}
	}
	return findings
}

// Waive lowers the findings of the named rules to Info, so that they stay in sight and stop nothing.
func (fs Findings) Waive(names []string) Findings {
	waived := slices.Clone(fs)
	for i, finding := range waived {
		if finding.Severity != Info && slices.Contains(names, finding.Rule) && slices.Contains(waivable, finding.Rule) {
			waived[i].Severity, waived[i].Message = Info, finding.Message+" (waived)"
		}
	}
	return waived
}

// Sorted has the gravest findings first, then follows the files.
func (fs Findings) Sorted() Findings {
	order := []Severity{Error, Warning, Info}
	sorted := append(Findings{}, fs...)
	slices.SortStableFunc(sorted, func(a, b Finding) int {
		return cmp.Or(slices.Index(order, a.Severity)-slices.Index(order, b.Severity), cmp.Compare(a.File, b.File), a.Line-b.Line)
	})
	return sorted
}
