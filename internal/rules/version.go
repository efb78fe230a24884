package rules

import (
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/catalog"
	"github.com/slipway-k8s/slipway/internal/spec"
)

var oldestMinor, newestMinor = catalog.Span()

func versionUnsupported(in Input) Findings {
	if in.Kubernetes.Version.IsZero() {
		return nil
	}
	return OnVersion(in.File, in.Kubernetes.Version, in.Now)
}

// OnVersion judges the Kubernetes version of a run, wherever it came from.
func OnVersion(file *spec.File, version spec.Version, now time.Time) Findings {
	return judgeVersion(placeIn(file, "kubernetes.version"), version, now)
}

// OnVersionChange judges the step from a live cluster's version to the file's.
func OnVersionChange(file *spec.File, live spec.Version) Findings {
	const subject = "kubernetes.version"
	switch wanted := file.Kubernetes.Version; {
	case wanted.Admits(live):
		return nil
	case wanted.Minor < live.Minor || wanted.Minor == live.Minor && wanted.Patch < live.Patch:
		return Findings{At(file, Error, "version-unsupported", subject, fmt.Sprintf("The cluster runs %s, and Kubernetes cannot go back to %s.", live, wanted),
			fmt.Sprintf("Write %s, or leave the version out.", live))}
	case wanted.Minor > live.Minor+1:
		return Findings{At(file, Error, "version-unsupported", subject, fmt.Sprintf("The cluster runs %s, and %s would skip a minor release.", live, wanted),
			fmt.Sprintf("Go to 1.%d first.", live.Minor+1))}
	}
	return nil
}

func judgeVersion(at place, version spec.Version, now time.Time) Findings {
	const rule = "version-unsupported"
	release, known := catalog.ReleaseOf(version)
	end := release.EndOfLife
	if !known {
		return Findings{at.finding(Error, rule, fmt.Sprintf("This Slipway does not know Kubernetes %d.%d.", version.Major, version.Minor),
			fmt.Sprintf("Use a release from 1.%d to 1.%d.", oldestMinor, newestMinor))}
	}
	if now.UTC().Format(time.DateOnly) > end {
		return Findings{at.finding(Warning, rule,
			fmt.Sprintf("Kubernetes 1.%d reached its end of life on %s and gets no more security fixes.", version.Minor, end),
			fmt.Sprintf("Plan a move to a later release. The newest that this Slipway knows is 1.%d.", newestMinor))}
	}
	return nil
}

// runningVersion is for a cluster that Slipway only looks at, where a release that it does not know stops nothing.
func runningVersion(at place, version spec.Version, now time.Time) Findings {
	if version.Major == 1 && version.Minor < oldestMinor {
		return Findings{at.finding(Warning, "version-unsupported",
			fmt.Sprintf("Kubernetes 1.%d is past its end of life and gets no more security fixes.", version.Minor), "Upgrade it, one minor release at a time.")}
	}
	findings := judgeVersion(at, version, now)
	if findings.HasError() {
		findings[0].Severity, findings[0].Fix = Info, ""
	}
	return findings
}
