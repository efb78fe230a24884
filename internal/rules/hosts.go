package rules

import (
	"fmt"

	"github.com/slipway-k8s/slipway/internal/facts"
)

// verdict is what a rule says of one host. Hosts with the same one share a finding. The zero verdict is no fault.
type verdict struct {
	// says completes "On cp1, ...".
	says, fix, command string
	// warning lowers it from an error. byApply is true when apply does the fix.
	warning, byApply bool
}

func fault(fix, format string, args ...any) verdict {
	return verdict{says: fmt.Sprintf(format, args...), fix: fix}
}

func (v verdict) by(command string) verdict {
	v.command = command
	return v
}

func (v verdict) fixedByApply() verdict {
	v.byApply = true
	return v
}

func (v verdict) mild() verdict {
	v.warning = true
	return v
}

func (s Site) onHosts() Findings {
	return append(s.judgeHosts(judges[linuxScope], false), s.judgeHosts(judges[windowsScope], true)...)
}

func (s Site) judgeHosts(list []judge, windows bool) (findings Findings) {
	type key struct {
		verdict
		joined bool
	}
	for _, rule := range list {
		var hosts grouping[key, string]
		for _, n := range s.Cluster.Nodes {
			// Without systemd the survey stops early, and the other rules would judge facts that are missing.
			if n.IsWindows() != windows || n.Facts.Sight < rule.sight ||
				n.Facts.Sight == facts.OverSSH && !windows && !n.Facts.Systemd && rule.names[0] != "os-unsupported" {
				continue
			}
			if v := rule.host(s, n); v.says != "" {
				hosts.add(key{v, n.Joined}, n.Name)
			}
		}
		for v, names := range hosts.all {
			finding := s.onHost(names, Error, rule.names[0], fmt.Sprintf("On %s, %s.", some(names, 6), v.says), v.fix)
			if finding.Command = v.command; v.byApply {
				finding = s.fixedByApply(finding, v.joined)
			}
			if v.warning && finding.Severity == Error {
				finding.Severity = Warning
			}
			findings = append(findings, finding)
		}
	}
	return findings
}

func (s Site) unseenHosts() (skipped []facts.Skip) {
	var bySight [facts.OverSSH + 1][]string
	for _, n := range s.Cluster.Nodes {
		bySight[n.Facts.Sight] = append(bySight[n.Facts.Sight], n.Name)
	}
	for _, rule := range judges[linuxScope] {
		if names := bySight[facts.Unseen]; len(names) > 0 {
			skipped = append(skipped, facts.Skipping("nothing was seen of "+some(names, 6)+" from inside", rule.names[0], "pool-off-subnet", "mtu-mismatch"))
		}
		if names := bySight[facts.FromPod]; len(names) > 0 && rule.sight == facts.OverSSH {
			skipped = append(skipped, facts.Skipping("without a cluster file there is no SSH, so these were judged only by what the API and pods show",
				rule.names[0], "cloned-identity", "pool-address-in-use", "vip-conflict"))
		}
	}
	return skipped
}
