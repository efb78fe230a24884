package rules

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
)

// Site is all that a run has seen of one cluster. Without a file, Cluster is made from what the API says.
type Site struct {
	Input
	Cluster *model.Cluster
	Traffic facts.Traffic
	// DownAPIServers has each control-plane member whose own API server does not work.
	DownAPIServers []DownAPIServer
	// Found are findings that came up while looking, such as a host that does not answer.
	Found Findings
	// Applying is true when apply is to follow, so that what it fixes stops nothing.
	Applying bool
	// Managed is true for a cluster that apply has made or adopted, and OutsideEtcd when another tool runs its etcd.
	Managed, OutsideEtcd bool
	// EtcdStatus has each member that was asked and has answered, by host.
	EtcdStatus map[string]facts.EtcdStatus
	Gaps       []Gap
	// KnownNodes are the cluster's Nodes, by name, in the check before a plan, which has no Live. It is nil when they were not read.
	KnownNodes map[string]*corev1.Node
}

// partial names the rules that still run, and see less, without a kind.
var partial = []struct {
	kinds []string
	names string
}{
	{[]string{"Node", "IPAddressPool"}, "pool-overlaps-host pool-overlaps-pool cidr-overlap pod-cidr-too-small"},
	{[]string{"IPAddressPool", "L2Advertisement", "BGPAdvertisement"}, "pool-not-advertised"},
	{[]string{"Secret", "ConfigMap", "Pod", "Deployment", "DaemonSet", "StatefulSet", "CronJob"}, "reference-missing"},
	{[]string{"Service", "Pod"}, "selector-matches-nothing target-port-unknown workload-not-ready"},
	{[]string{"Ingress", "Service"}, "ingress-backend-missing"},
	{[]string{facts.ClusterInfo}, "endpoint-required cert-missing-name node-address-is-vip"},
	{[]string{"Node", "Pod", facts.Events, facts.Logs}, "cni-missing pod-network-failing kernel-feature-missing resolver-loop runtime-misconfigured"},
	{[]string{facts.EtcdMembers}, "etcd-member-dead etcd-alarm"},
	{[]string{facts.Leases}, "clock-skew"},
}

// OnSite judges hosts and the live cluster. Root causes come first, with their symptoms folded under them.
func OnSite(s Site) Report {
	findings, skipped := slices.Concat(s.Found, s.onHosts()), slices.Concat(s.Traffic.Skipped, s.unseenHosts())
	for _, rule := range judges[siteScope] {
		findings = append(findings, rule.site(s)...)
	}
	if s.Live == nil {
		return Report{fold(s.excuse(findings).Waive(s.Waive).ByCause(), nil, nil), mergeSkips(skipped)}
	}
	findings = append(findings, s.judge(objectScope)...)
	applying := judges[liveScope]
	if len(s.windowsNodes()) > 0 || !s.canSee("Node") {
		applying = slices.Concat(applying, judges[liveWindowsScope])
	}
	for _, rule := range applying {
		if s.canSee(rule.kinds...) {
			findings = append(findings, rule.site(s)...)
		}
		skipped = append(skipped, s.unread(rule.kinds, rule.names)...)
	}
	findings = append(findings, s.signs(findings)...)
	for _, entry := range partial {
		skipped = append(skipped, s.unread(entry.kinds, strings.Fields(entry.names))...)
	}
	return Report{fold(s.excuse(findings).Waive(s.Waive).ByCause(), s.Live, s.inMaintenance), mergeSkips(skipped)}
}

// OnSiteAndFiles adds the findings about the files that the live cluster does not repeat or settle.
func OnSiteAndFiles(s Site, onFiles Findings) Report {
	report := OnSite(s)
	for _, finding := range onFiles {
		settled := s.Live != nil && finding.File != s.Path && finding.Severity != Error
		repeated := slices.ContainsFunc(report.Findings, func(f Finding) bool {
			return f.Rule == finding.Rule && (f.Subject == finding.Subject || f.Message == finding.Message)
		})
		if !settled && !repeated {
			report.Findings = append(report.Findings, finding)
		}
	}
	report.Findings = report.Findings.ByCause()
	return report
}

func (s Site) unread(kinds, names []string) (skipped []facts.Skip) {
	for _, kind := range kinds {
		if reason := s.Live.Unread[kind]; reason != "" {
			skipped = append(skipped, facts.Skipping("no "+kind+" could be read: "+reason, names...))
		}
	}
	return skipped
}

// mergeSkips gives each reason once. It is never nil.
func mergeSkips(skips []facts.Skip) []facts.Skip {
	var byReason grouping[string, string]
	for _, skip := range skips {
		for _, rule := range skip.Rules {
			byReason.add(skip.Reason, rule)
		}
	}
	slices.Sort(byReason.keys)
	merged := []facts.Skip{}
	for reason, names := range byReason.all {
		merged = append(merged, facts.Skipping(reason, distinct(names)...))
	}
	return merged
}

// NeedingAPI names the rules on a live cluster. With hosts, it leaves out those that hosts can answer too.
func NeedingAPI(hosts bool) (names []string) {
	for _, rule := range Catalog {
		if strings.Contains(rule.Seen, "L") && (!hosts || !strings.Contains(rule.Seen, "H")) {
			names = append(names, rule.Name)
		}
	}
	return names
}

// placeOfHost is a field of the host's entry, or its Node when there is no file.
func (s Site) placeOfHost(name, field string) place {
	for i, host := range s.Hosts {
		if host.Name == name {
			return placeIn(s.File, HostSubject(i, field))
		}
	}
	return place{subject: "Node " + name}
}

// onHost is a finding about some hosts, placed at the first.
func (s Site) onHost(hosts []string, severity Severity, rule, message, fix string) Finding {
	return s.placeOfHost(hosts[0], "name").finding(severity, rule, message, fix).On(hosts...)
}

// seen are the nodes of which something is known.
func (s Site) seen() []model.Node {
	return slices.DeleteFunc(slices.Clone(s.Cluster.Nodes), func(n model.Node) bool { return n.Facts.Sight == facts.Unseen || len(n.Facts.Links) == 0 })
}

// fixedByApply lowers a fault that apply repairs. On a host that is no node yet, nothing is wrong.
func (s Site) fixedByApply(finding Finding, joined bool) Finding {
	if s.Path == "" {
		return finding
	}
	finding.FixedByApply = true
	if !joined {
		finding.Severity = Info
	} else if s.Applying {
		finding.Severity = Warning
	}
	return finding
}
