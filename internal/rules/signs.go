package rules

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/facts"
)

// knownSigns are what upstream programs say of a fault. They stand in for a look at the host.
var knownSigns = []struct {
	rule     string
	severity Severity
	pattern  *regexp.Regexp
	// says completes "On cp1, ...", with $1 from the pattern.
	says, fix string
	// least is how often one text must have it.
	least int
}{
	{"cni-missing", Error, regexp.MustCompile(`cni plugin not initialized|[Nn]o CNI configuration file`), "no pod network is installed",
		"Install a pod network, or fix its DaemonSet. On a cluster of Slipway's, set network.cni and run apply.", 1},
	{"cni-missing", Error, regexp.MustCompile(`failed to find plugin \\?"([\w.-]+)`), "the CNI program $1 is missing",
		"Put it in /opt/cni/bin, from the CNI plugins' release.", 1},
	{"cni-missing", Error, regexp.MustCompile(`subnet\.env: no such file`), "flannel is configured and does not run",
		"Install or fix flannel's DaemonSet.", 1},
	{"pod-range-stale", Error, regexp.MustCompile(`already has an IP address different from ([\d./]+)`),
		"the pods' bridge has another range than the node's $1", rebootFix, 1},
	{"pod-network-failing", Error, regexp.MustCompile(`failed to setup network for sandbox [^:]*: (.*[^.\s])`), "new pods get no network: $1",
		"Fix what the message names, and restart the pod network's pod on that node.", 1},
	{"kernel-feature-missing", Error, regexp.MustCompile(`Failed to check br_netfilter`), "the kernel has not loaded br_netfilter",
		"Run 'modprobe br_netfilter', and list it in /etc/modules-load.d.", 1},
	{"kernel-feature-missing", Error, regexp.MustCompile(`Error registering network: .*(operation not supported|unknown device type)`),
		"the kernel lacks vxlan", "Install the kernel's modules.", 1},
	{"kernel-feature-missing", Error, regexp.MustCompile(`(?i)can't use (the )?ipvs proxier`), "the kernel lacks ip_vs",
		"Install and load the IPVS modules, or use another proxy mode.", 1},
	{"resolver-loop", Error, regexp.MustCompile(`Loop \(.*\) detected for zone`), "CoreDNS forwards to itself and exits",
		resolverFix + " Also check 'forward' in its ConfigMap.", 1},
	{"runtime-misconfigured", Error, regexp.MustCompile(`expected cgroupsPath to be of format`), "the cgroup drivers of the kubelet and the runtime differ",
		"Set both to systemd, and restart them.", 1},
	{"runtime-misconfigured", Error, regexp.MustCompile(`container runtime is down`), "the container runtime does not serve the kubelet",
		"Start it, and check that its CRI is not turned off.", 1},
	{"iptables-split", Warning, regexp.MustCompile(`iptables-legacy tables present`), "iptables has tables in both its back ends", iptablesFix, 1},
	{"slow-etcd-disk", Warning, regexp.MustCompile(`slow fdatasync`), "etcd keeps waiting more than a second for its disk", diskFix, 3},
}

func (s Site) signs(known Findings) (findings Findings) {
	// What the hosts show says more.
	named := map[[2]string]bool{}
	for _, finding := range known {
		for _, host := range finding.Hosts {
			named[[2]string{finding.Rule, host}] = finding.Severity == Error
		}
	}
	explained := map[int]bool{}
	for _, sign := range knownSigns {
		var seen grouping[string, facts.Evidence]
		for i, evidence := range s.Live.Evidence {
			// That sign is for what no earlier one knows.
			if explained[i] && sign.rule == "pod-network-failing" {
				continue
			}
			if matches := sign.pattern.FindAllStringSubmatchIndex(evidence.Text, sign.least); len(matches) == sign.least && evidence.Node != "" {
				explained[i] = true
				seen.add(string(sign.pattern.ExpandString(nil, sign.says, evidence.Text, matches[0])), evidence)
			}
		}
		for says, list := range seen.all {
			var hosts, stops []string
			for _, evidence := range list {
				if hosts = append(hosts, evidence.Node); evidence.Pod != nil {
					stops = append(stops, facts.WorkloadOf(evidence.Pod))
				}
			}
			hosts = slices.DeleteFunc(distinct(hosts), func(host string) bool {
				return named[[2]string{sign.rule, host}] || s.inMaintenance(host) || sign.rule == "cni-missing" && s.lacksPodNetwork()
			})
			if len(hosts) > 0 {
				finding := s.onHost(hosts, sign.severity, sign.rule, fmt.Sprintf("On %s, %s.", some(hosts, 6), says), sign.fix)
				finding.stops = stops
				findings = append(findings, finding)
			}
			for _, host := range hosts {
				named[[2]string{sign.rule, host}] = true
			}
		}
	}
	return findings
}
