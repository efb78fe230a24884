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

const wipeFix = "Slipway never overwrites a cluster. To take it over, run 'slipway import cluster'. " +
	"If it is no longer needed, reinstall the host, or remove the cluster with the tool that made it, such as 'kubeadm reset'."

const nameChangeFix = "A cluster cannot change its name, so if you renamed it in the file, put that back. " +
	"To free the host, run 'slipway reset' with the other cluster's own file."

// OnMemberships judges what the hosts hold, one for each of the file's hosts. With no error, either a control-plane
// host is a member, or no host holds anything that a new cluster could cost.
func OnMemberships(file *spec.File, held []distro.Membership) Findings {
	findings, holdings := OnIdentity(file, held), holdingsOf(file, held)
	for i, host := range file.Hosts {
		if len(findings) > 0 || len(holdings) == 0 || held[i].State == distro.Member && host.IsControlPlane() {
			return findings
		}
	}
	return Findings{At(file, Error, leftover, "hosts",
		"No control-plane host of the file holds the cluster, yet "+holdings[0]+". Slipway makes no new cluster over it.",
		"List its control-plane hosts, or run 'slipway restore' with a backup. To start afresh, run 'slipway reset'.")}
}

// OnIdentity finds hosts that belong to another cluster, even to one of the same name.
func OnIdentity(file *spec.File, held []distro.Membership) (findings Findings) {
	for i, host := range file.Hosts {
		record, subject := held[i].Record, HostSubject(i, "name")
		switch {
		case held[i].State == distro.Blank, held[i].ResetByHand:
		case record.Cluster == file.Name && record.Made() != file.Kubernetes.Distribution:
			findings = append(findings, At(file, Error, "not-supported", "kubernetes.distribution",
				fmt.Sprintf("%s runs %s, and a cluster cannot change its distribution.", host.Name, record.Made()),
				"Put the file back as it was. For the other one, make a new cluster."))
		case held[i].State == distro.Foreign:
			findings = append(findings, At(file, Error, leftover, subject,
				fmt.Sprintf("%s holds a Kubernetes that Slipway did not make: %s.", host.Name, some(held[i].Traces, 3)), wipeFix))
		case record.Cluster != file.Name && (held[i].State == distro.Member || !record.RanInit):
			findings = append(findings, At(file, Error, leftover, subject,
				fmt.Sprintf("%s belongs to the cluster %q.", host.Name, record.Cluster), nameChangeFix))
		case held[i].State == distro.Member && (record.Node != host.Name || record.Address != host.Address || record.Role != host.Role):
			findings = append(findings, At(file, Error, "not-supported", subject,
				fmt.Sprintf("%s joined as the %s %s at %s, and a node cannot change its name, address or role.",
					host.Name, record.Role, record.Node, record.Address),
				"Put those back in the file. To change them, take the host out of the cluster first, with 'slipway reset "+record.Node+"'."))
		}
	}
	if holdings := holdingsOf(file, held); len(holdings) > 1 {
		findings = append(findings, At(file, Error, leftover, "hosts", "The hosts belong to different clusters: "+strings.Join(holdings, "; ")+".",
			"List the hosts of one cluster only."))
	}
	return findings
}

// holdingsOf says for each CA which hosts have it.
func holdingsOf(file *spec.File, held []distro.Membership) (holdings []string) {
	hostsByCA := map[string][]string{}
	for i, host := range file.Hosts {
		if held[i].HoldsCluster() {
			hostsByCA[held[i].CA] = append(hostsByCA[held[i].CA], host.Name)
		}
	}
	for _, ca := range slices.Sorted(maps.Keys(hostsByCA)) {
		holdings = append(holdings, fmt.Sprintf("the CA %s is on %s", ca, some(hostsByCA[ca], 6)))
	}
	return holdings
}
