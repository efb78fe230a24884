package workflow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/desired"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// CheckHosts refuses an apply on what the hosts alone show. It comes before the API is asked, and again with Apply.
func CheckHosts(now state.Cluster, file *spec.File, limit []string) error {
	// A host that does not answer may hold the only copy of the cluster.
	if err := rules.Refuse(now.UnreachableNodes(file)...); err != nil {
		return err
	}
	findings := rules.OnMemberships(file, now.Memberships())
	unseen := func(h *state.Host) bool { return h.IsControlPlane() && (h.Maintenance || len(limit) > 0) }
	if i := slices.IndexFunc(now.Hosts, unseen); i >= 0 && !now.Exists() {
		findings = append(findings, rules.At(file, rules.Error, "not-supported", rules.HostSubject(i, "name"),
			"No host that answers holds the cluster, and Slipway makes a new one only with every control-plane host, such as "+now.Hosts[i].Name+".",
			"Run it without --limit, and with no control-plane host in maintenance."))
	}
	return rules.Refuse(findings...)
}

// VersionSkew judges the step to the file's version from that of every API server, and of every kubelet once the Nodes are known.
func VersionSkew(now state.Cluster, file *spec.File) rules.Findings {
	versions := slices.DeleteFunc(now.Versions(), spec.Version.IsZero)
	for _, version := range versions {
		if findings := rules.OnVersionChange(file, version); len(findings) > 0 {
			return findings
		}
	}
	wanted := cmp.Or(file.Kubernetes.Version, now.NewestVersion())
	if len(versions) == 0 || wanted == versions[0] {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(now.Nodes.OrZero())) {
		// A control-plane host that is not seen has an API server as old as its kubelet.
		behind, running := 3, state.KubeletVersion(now.Node(name))
		if state.EntryOf(now.Node(name)).IsControlPlane() {
			behind = 1
		}
		if !running.IsZero() && wanted.Minor-running.Minor > behind {
			return rules.Findings{rules.At(file, rules.Error, "version-unsupported", "kubernetes.version",
				fmt.Sprintf("The node %s runs %s, which would be too far behind %s.", name, running, wanted),
				"Apply the version that the cluster has now to every host first.")}
		}
	}
	return nil
}

// reviewApply refuses what the cluster cannot do, and notes what the rest means.
func reviewApply(graph op.Graph) (op.Graph, error) {
	now, want := graph.Now, graph.Want
	if err := reviewPolicies(&graph); err != nil || !now.Exists() {
		return graph, err
	}
	for _, check := range []func(state.Cluster, desired.Cluster) error{
		checkSkew, checkDepartures, checkFixedSettings, checkPodNetwork, checkAdopted, checkControlPlane, checkEtcdUpgrade, checkEtcdAlarms,
		checkIngressAddress,
	} {
		if err := check(now, want); err != nil {
			return graph, err
		}
	}
	noteChange(&graph)
	return graph, nil
}

func noteChange(graph *op.Graph) {
	now, want := graph.Now, graph.Want
	for _, node := range now.UnlistedNodes() {
		if !want.IsLimited() && want.IsForeign(now, node) {
			message := "The node " + node.Name + " is not in the file. Slipway did not join it, and leaves it alone."
			graph.Findings = append(graph.Findings, rules.At(want.File, rules.Info, "node-not-in-file", "hosts", message, ""))
		}
	}
	noteDepartures(graph, want.Departures(now))
	noteAddresses(graph)
	for _, volume := range claimsOnDownNodes(now, want) {
		graph.Note("The volume of the claim %s is on a node that is down, so its pods wait for that node.", volume.Claim)
	}
	for _, full := range want.Full {
		graph.Note("%s reserves no memory for its system yet: that takes %d MiB, and its pods' requests leave %d. Move some pods away and apply again.",
			full.Name, full.Reserved>>20, full.Free>>20)
	}
	onHosts := len(want.Registries) > 0 || want.Proxy.HTTP+want.Proxy.HTTPS != "" || want.Kubernetes.Patches.Kubelet != ""
	if adopted := members(want).Where(func(h *state.Host) bool { return h.Membership.Adopted && (onHosts || h.Kubelet != "") }); len(adopted) > 0 {
		graph.Note("The runtime and kubelet of %s were adopted, and keep their own settings. The file's registries and proxy do not reach them, "+
			"and its kubelet settings only with an upgrade. A kubelet with a unit of its own, as Kubespray writes, never gets them.",
			strings.Join(adopted.Names(), ", "))
	}
	if move := now.Addons.NetworkMove; move != "" && !want.IsLimited() {
		graph.Note("%s. Pod traffic between nodes will pause until each has restarted it.", move)
	}
	if isUpgrade(now, want) && upgradeHasBegun(now, want) {
		graph.Note("The upgrade has begun already, so this run takes no backup, and leaves the one from before it as it is.")
	}
}
