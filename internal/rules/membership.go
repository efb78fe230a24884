package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const leftover = "leftover-cluster"

const wipeFix = "Slipway never overwrites a cluster. If it is no longer needed, reinstall the host or remove the cluster with the tool that made it, such as 'kubeadm reset'."

// OnMemberships judges what the hosts hold, one for each of the file's hosts. With no error, either a control-plane
// host is a member, or no host holds anything that a new cluster could cost.
func OnMemberships(file *spec.File, held []distro.Membership) (findings Findings) {
	hostsByCA := map[string][]string{}
	hasControlPlane := false
	for i, host := range file.Hosts {
		record, subject := held[i].Record, HostSubject(i, "name")
		switch {
		case held[i].State == distro.Blank:
			continue
		case held[i].State == distro.Foreign:
			findings = append(findings, At(file, Error, leftover, subject,
				fmt.Sprintf("%s holds a Kubernetes that Slipway did not make: %s.", host.Name, some(held[i].Traces, 3)), wipeFix))
		case record.Cluster != file.Name && (held[i].State == distro.Member || !record.Founder):
			findings = append(findings, At(file, Error, leftover, subject, fmt.Sprintf("%s belongs to the cluster %q.", host.Name, record.Cluster), wipeFix))
		case held[i].State == distro.Member && (record.Node != host.Name || record.Address != host.Address || record.Role != host.Role):
			findings = append(findings, At(file, Error, "not-supported", subject,
				fmt.Sprintf("%s joined as the %s %s at %s, and a node cannot change its name, address or role.", host.Name, record.Role, record.Node, record.Address),
				"Put those back in the file, or wipe the host so that it joins afresh."))
		}
		// What an unfinished founder holds has never been a cluster.
		if held[i].CA != "" && (held[i].State == distro.Member || held[i].State == distro.Unfinished && !record.Founder) {
			hostsByCA[held[i].CA] = append(hostsByCA[held[i].CA], host.Name)
		}
		hasControlPlane = hasControlPlane || held[i].State == distro.Member && host.Role == spec.RoleControlPlane
	}
	var holdings []string
	for _, ca := range slices.Sorted(maps.Keys(hostsByCA)) {
		holdings = append(holdings, fmt.Sprintf("the CA %s is on %s", ca, some(hostsByCA[ca], 6)))
	}
	switch {
	case len(holdings) > 1:
		findings = append(findings, At(file, Error, leftover, "hosts", "The hosts belong to different clusters: "+strings.Join(holdings, "; ")+".",
			"List the hosts of one cluster only, or wipe the others."))
	case len(holdings) == 1 && !hasControlPlane && len(findings) == 0:
		findings = append(findings, At(file, Error, leftover, "hosts",
			"No control-plane host of the file holds the cluster, yet "+holdings[0]+". Slipway makes no new cluster over it.",
			"List its control-plane hosts, or restore it from a backup of etcd. To start afresh, wipe those hosts too."))
	}
	return findings
}
