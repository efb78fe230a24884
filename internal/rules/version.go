package rules

import (
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/spec"
)

const oldestMinor, newestMinor = 33, 37

// endOfLife is upstream's schedule, by minor release.
var endOfLife = map[int]string{33: "2026-06-28", 34: "2026-10-27", 35: "2027-02-28", 36: "2027-06-28", 37: "2027-10-28"}

func versionUnsupported(in Input) Findings {
	if in.Kubernetes.Version.IsZero() {
		return nil
	}
	return OnVersion(in.File, in.Kubernetes.Version, in.Now)
}

// OnVersion judges the Kubernetes version of a run, wherever it came from.
func OnVersion(file *spec.File, version spec.Version, now time.Time) Findings {
	const rule, subject = "version-unsupported", "kubernetes.version"
	end, known := endOfLife[version.Minor]
	if version.Major != 1 || !known {
		return Findings{At(file, Error, rule, subject, fmt.Sprintf("This Slipway does not know Kubernetes %d.%d.", version.Major, version.Minor),
			fmt.Sprintf("Use a release from 1.%d to 1.%d.", oldestMinor, newestMinor))}
	}
	if now.UTC().Format(time.DateOnly) > end {
		return Findings{At(file, Warning, rule, subject, fmt.Sprintf("Kubernetes 1.%d reached its end of life on %s and gets no more security fixes.", version.Minor, end),
			fmt.Sprintf("Plan a move to a later release. The newest that this Slipway knows is 1.%d.", newestMinor))}
	}
	return nil
}
