package rules

import (
	"fmt"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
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

type hostRule struct {
	name  string
	needs facts.Sight
	judge func(Site, model.Node) verdict
}

// hostRules each judge one Linux host that was seen well enough.
var hostRules = []hostRule{
	{"os-unsupported", facts.OverSSH, osUnsupported},
	{"resources-low", facts.OverSSH, resourcesLow},
	{"not-supported", facts.OverSSH, systemUnsupported},
	{"cgroup-v1", facts.OverSSH, cgroupV1},
	{"swap-enabled", facts.FromPod, swapEnabled},
	{"kernel-feature-missing", facts.OverSSH, kernelFeatureMissing},
	{"forwarding-off", facts.FromPod, forwardingOff},
	{"runtime-misconfigured", facts.OverSSH, runtimeMisconfigured},
	{"proxy-exceptions", facts.OverSSH, runtimeProxy},
	{"cni-missing", facts.OverSSH, cniProgramMissing},
	{"leftover-cluster", facts.OverSSH, leftoverNetwork},
	{"address-not-on-host", facts.OverSSH, addressNotOnHost},
	{"address-from-dhcp", facts.FromPod, addressFromDHCP},
	{"vip-off-subnet", facts.OverSSH, vipOffSubnet},
	{"port-in-use", facts.OverSSH, portInUse},
	{"iptables-split", facts.OverSSH, iptablesSplit},
	{"networkmanager-interferes", facts.OverSSH, networkManagerInterferes},
	{"resolver-loop", facts.FromPod, resolverLoop},
	{"cert-expiring", facts.OverSSH, certExpiring},
	{"cert-missing-name", facts.OverSSH, certMissingName},
	{"k3s-node-password", facts.OverSSH, passwordRejected},
	{"snapshot-stale", facts.OverSSH, snapshotStale},
}

func (s Site) onHosts() Findings {
	return append(s.judgeHosts(hostRules, false), s.judgeHosts(windowsRules, true)...)
}

func (s Site) judgeHosts(list []hostRule, windows bool) (findings Findings) {
	type key struct {
		verdict
		joined bool
	}
	for _, rule := range list {
		var hosts grouping[key, string]
		for _, n := range s.Cluster.Nodes {
			// Without systemd the survey stops early, and the other rules would judge facts that are missing.
			if n.IsWindows() != windows || n.Facts.Sight < rule.needs ||
				n.Facts.Sight == facts.OverSSH && !windows && !n.Facts.Systemd && rule.name != "os-unsupported" {
				continue
			}
			if v := rule.judge(s, n); v.says != "" {
				hosts.add(key{v, n.Joined}, n.Name)
			}
		}
		for v, names := range hosts.all {
			finding := s.onHost(names, Error, rule.name, fmt.Sprintf("On %s, %s.", some(names, 6), v.says), v.fix)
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
	for _, rule := range hostRules {
		if names := bySight[facts.Unseen]; len(names) > 0 {
			skipped = append(skipped, facts.Skipping("nothing was seen of "+some(names, 6)+" from inside", rule.name, "pool-off-subnet", "mtu-mismatch"))
		}
		if names := bySight[facts.FromPod]; len(names) > 0 && rule.needs == facts.OverSSH {
			skipped = append(skipped, facts.Skipping("without a cluster file there is no SSH, so these were judged only by what the API and pods show",
				rule.name, "cloned-identity", "pool-address-in-use", "vip-conflict"))
		}
	}
	return skipped
}
