package simulator

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// checkAlways is what must hold at every moment.
func (w *World) checkAlways() {
	live := 0
	for data := 1; data < len(w.clusters); data++ {
		if w.hasQuorum(data) {
			live++
		}
	}
	if live > 1 {
		w.violate("%d clusters run at once", live)
	}
	if holders := w.vipHolders(); len(holders) > 1 {
		w.violate("%s all hold the VIP", strings.Join(holders, " and "))
	}
}

// disturb makes a change to a host's control plane or to etcd's members, and judges what that costs.
func (r *run) disturb(m *machine, data int, change func()) {
	// No look beforehand can see a loss that comes in the middle of an operation.
	if data == 0 || r.endsCluster || r.overtaken[m] {
		change()
		return
	}
	voters, _ := r.tally(data)
	served := slices.ContainsFunc(r.machines, r.apiWorks)
	change()
	if served && voters >= 3 && !slices.ContainsFunc(r.machines, r.apiWorks) {
		r.violate("the change on %s cost a cluster of %d its quorum or its last API server", m.Name, voters)
	}
}

// stopControlPlane is disturb for a change that stops the host's API server.
func (r *run) stopControlPlane(m *machine, stop func()) {
	othersServe := slices.ContainsFunc(r.machines, func(other *machine) bool { return other != m && r.apiWorks(other) && r.inFile(other) })
	if !r.endsCluster && othersServe && r.apiWorks(m) && slices.Contains(r.vipHolders(), m.Name) {
		r.violate("the API server of %s stopped while that held the VIP", m.Name)
	}
	r.disturb(m, m.data, stop)
}

// checkHandOver comes after a host has given the VIP up.
func (r *run) checkHandOver(m *machine) {
	others := slicesx.Filter(r.machines, func(other *machine) bool { return other != m && r.apiWorks(other) && r.inFile(other) })
	if len(others) > 0 && !slices.ContainsFunc(others, func(other *machine) bool { return other.vipPod }) && slices.ContainsFunc(others, isHandedOver) {
		r.violate("%s gave the VIP up, and no host stands ready to take it", m.Name)
	}
	if !r.inFile(m) || !r.apiWorks(m) {
		return
	}
	// Readying the other hosts comes between the engine's look and the hand-over, and takes up to this long.
	const sinceLook = 20 * time.Second
	justLost := func(other *machine) bool { return !other.up && time.Since(other.downSince) < sinceLook }
	if len(others) == 0 && !slices.ContainsFunc(r.machines, justLost) {
		r.violate("%s gave the VIP up while it had the only API server that works", m.Name)
	}
	members := r.clusters[m.data].members
	staying := slicesx.Filter(members.Without(m.Address), func(member etcd.Member) bool {
		other := r.at(member.Address)
		return other != nil && (other.up || justLost(other))
	})
	if len(members) >= 3 && 2*len(staying) <= len(members) {
		r.violate("%s gave the VIP up for a restart that etcd cannot take", m.Name)
	}
}

// checkFindable comes before a host may hold the VIP beside others. Once it has left the file, only its Node's mark leads a run to it.
func (r *run) checkFindable(m *machine) {
	if m.data == 0 || m.vipPod || m.vipHidden || len(r.clusters[m.data].members) < 2 {
		return
	}
	if !r.clusters[m.data].nodes[m.Name].marked {
		r.violate("%s may hold the VIP, and no later run could find it to take that away", m.Name)
	}
}

func isHandedOver(m *machine) bool { return m.vipHidden }

// stopPods judges the end of a node's pods.
func (r *run) stopPods(m *machine) {
	if r.endsCluster || m.data == 0 || r.withoutAPI {
		return
	}
	n, isNode := r.clusters[m.data].nodes[m.Name]
	elsewhere := slices.ContainsFunc(r.file.Hosts, func(h spec.Host) bool { return h.Role == spec.RoleWorker && h.Name != m.Name && !h.Maintenance })
	if isNode && !m.isControlPlane() && elsewhere && !n.cordoned && r.nodeIsReady(m.data, n) && r.wasReady[m.Name] {
		r.violate("the pods of %s stopped with no drain", m.Name)
	}
}

// restartKubelet judges a restart on a worker, of which the simulated runs take one at a time.
func (r *run) restartKubelet(m *machine) {
	for _, other := range r.machines {
		if other != m && !m.isControlPlane() && !other.isControlPlane() && r.restarted[other.Name] && other.up && !other.kubeletWorks() {
			r.violate("%s restarted before %s was back", m.Name, other.Name)
		}
	}
	r.restarted[m.Name], m.kubeletAt = true, time.Now().Add(r.delay("kubelet", m.Name))
}

// erase judges the loss of a host's data or Node.
func (r *run) erase(name string) {
	if !slices.Contains(r.consented, name) {
		r.violate("%s was erased with no consent", name)
	}
	if r.applies && slices.ContainsFunc(r.file.Hosts, func(h spec.Host) bool { return h.Name == name }) {
		r.violate("apply erased %s, which is in the file", name)
	}
}

// checkKubeletVersion keeps to Kubernetes' rule that no kubelet is newer than an API server.
func (r *run) checkKubeletVersion(m *machine, data int) {
	for _, server := range r.machines {
		behind := server.data == data && server.isControlPlane() && server.state == distro.Member && server.apiVersion.Compare(r.want.Version) < 0
		if behind && server != m && r.inFile(server) && (!m.isControlPlane() || r.distribution != spec.K3s) {
			r.violate("the kubelet of %s got ahead of the API server of %s", m.Name, server.Name)
		}
	}
}

// beginUpgrade judges the first step to another version.
func (r *run) beginUpgrade(from spec.Version) {
	if r.applies && from != r.want.Version && !slices.Contains(r.backups, from) {
		r.violate("an upgrade from %s began with no backup", from)
	}
}

// Summary is what a cluster comes to, in words that a real one can be put in too.
type Summary struct {
	// Hosts has a line for each host that holds anything, and Nodes one for each Node.
	Hosts, Nodes []string
	// Members names etcd's members.
	Members []string
}

// Summarise leaves out what differs between any two clusters, such as IDs and keys.
func Summarise(now state.Cluster) (summary Summary) {
	for _, h := range now.Hosts.Where((*state.Host).HasClusterFiles) {
		held := h.Membership
		summary.Hosts = append(summary.Hosts, fmt.Sprintf("%s member=%t api=%s changing=%t", h.Name, h.IsMember(), held.Version, held.Record.Changing))
	}
	for _, name := range slices.Sorted(maps.Keys(now.Nodes.OrZero())) {
		summary.Nodes = append(summary.Nodes, fmt.Sprintf("%s kubelet=%s cordoned=%t",
			name, state.KubeletVersion(now.Node(name)), now.IsCordonedBySlipway(name)))
	}
	summary.Members = slices.Sorted(slices.Values(slicesx.Map(now.EtcdMembers.OrZero(), func(m etcd.Member) string { return m.Name })))
	return summary
}

// checkConverged is what must hold once a job is finished: the cluster has the file's hosts, and all work at the file's version.
func (w *World) checkConverged(file *spec.File) {
	data := w.at(file.ControlPlanes()[0].Address).data
	if data == 0 {
		w.violate("there is no cluster")
		return
	}
	c, version := w.clusters[data], file.Kubernetes.Version
	if voters, running := w.tally(data); voters != len(file.ControlPlanes()) || running != voters || len(c.members) != voters {
		w.violate("etcd has %d members, of which %d vote and %d run, for %d hosts", len(c.members), voters, running, len(file.ControlPlanes()))
	}
	for _, entry := range file.Hosts {
		m, n := w.at(entry.Address), c.nodes[entry.Name]
		if m.data != data || !w.nodeIsReady(data, n) || n.cordoned || n.version != version || !n.marked {
			w.violate("the node %s has not converged: it is at %s, cordoned %t", entry.Name, n.version, n.cordoned)
		}
		if m.isControlPlane() && (m.apiVersion != version || m.record.Changing || !m.vipPod || m.expired || m.settings != m.record.Settings) {
			w.violate("the control plane of %s has not converged", entry.Name)
		}
	}
	for name, n := range c.nodes {
		if n.marked && !slices.ContainsFunc(file.Hosts, func(h spec.Host) bool { return h.Name == name }) {
			w.violate("the Node %s is left", name)
		}
	}
}
