package desired

import (
	"encoding/json"
	"errors"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// errNotOfCluster is the Fault of a departing host that was not reached, or that holds something else by now.
var errNotOfCluster = errors.New("it does not answer as a host of this cluster")

// Departure is a host that leaves the cluster. It is wiped only if it Answers, which it does only as a host of this cluster.
type Departure struct {
	*state.Host
	// Node is nil for an etcd member that has none, and Member unless etcd has one that is this host's.
	Node   *corev1.Node
	Member *etcd.Member
	// Alive is true when the cluster still has a use of it.
	Alive bool
}

// Departures are in the order of their names, with those that are only etcd members last.
type Departures []Departure

// Hosts gives their hosts.
func (all Departures) Hosts() state.Hosts {
	return slicesx.Map(all, func(d Departure) *state.Host { return d.Host })
}

// Dead gives those that the cluster has no use of.
func (all Departures) Dead() Departures {
	return slicesx.Filter(all, func(d Departure) bool { return !d.Alive })
}

// Live gives those of a role that the cluster still has a use of.
func (all Departures) Live(role spec.Role) Departures {
	return slicesx.Filter(all, func(d Departure) bool { return d.Alive && d.Role == role })
}

// Departures gives the hosts that have left the file.
func (c Cluster) Departures(now state.Cluster) (departures Departures) {
	if c.IsLimited() {
		return nil
	}
	foreign := map[netip.Addr]bool{}
	for _, node := range now.UnlistedNodes() {
		entry := state.EntryOf(node)
		if c.IsForeign(now, node) {
			foreign[entry.Address] = true
			continue
		}
		entry.SSH = c.SSH
		_ = json.Unmarshal([]byte(node.Annotations[state.SSHAnnotation]), &entry.SSH) // else the file's defaults are tried
		departures = append(departures, Departure{Host: &state.Host{Host: entry, Fault: errNotOfCluster}, Node: node})
	}
	for _, member := range now.EtcdMembers.OrZero() {
		if !foreign[member.Address] {
			departures = c.withMember(now, departures, member)
		}
	}
	for i := range departures {
		departures[i].complete(now)
	}
	return departures
}

// IsForeign is true for an unlisted node that someone else joined, and that the run leaves alone.
func (c Cluster) IsForeign(now state.Cluster, node *corev1.Node) bool {
	return node.Annotations[state.SSHAnnotation] == "" && (!c.Prune || state.IsReady(node)) && now.Hosts.Named(node.Name) == nil
}

// withMember gives an etcd member to its departure, or adds one if it has neither a Node nor a host.
// A Node may have an address that has since gone to a control-plane host of the file. The member there is then that host's.
func (c Cluster) withMember(now state.Cluster, departures Departures, member etcd.Member) Departures {
	index := slices.IndexFunc(departures, func(d Departure) bool { return d.Address == member.Address })
	switch listed := now.Hosts.At(member.Address); {
	case listed != nil && (!listed.Answers() || listed.RunsEtcd() && (index < 0 || listed.HasClusterFiles())):
	case index >= 0:
		departures[index].Role, departures[index].Member = spec.RoleControlPlane, &member
	default:
		entry := spec.Host{Name: member.Name, Address: member.Address, Role: spec.RoleControlPlane, SSH: c.SSH}
		return append(departures, Departure{Host: &state.Host{Host: entry, Fault: errNotOfCluster}, Member: &member})
	}
	return departures
}

// complete adds what a visit to the host and a look at etcd's health have shown.
func (d *Departure) complete(now state.Cluster) {
	if visited := now.Unlisted.At(d.Address); visited != nil && holdsCluster(now, visited) {
		d.Host = &state.Host{Host: d.Host.Host, Facts: visited.Facts, Membership: visited.Membership}
	}
	// A Node stays ready for a while after its host has died, so etcd speaks for a control-plane host.
	if d.Alive = state.IsReady(d.Node); d.RunsEtcd() {
		member, _ := now.EtcdHealth.OrZero().At(d.Address)
		d.Alive = d.Member != nil && member.Healthy
	}
	// A host that was wiped under its Node.
	d.Alive = d.Alive && now.Hosts.At(d.Address) == nil
}

func holdsCluster(now state.Cluster, h *state.Host) bool {
	held := h.Membership
	// A wipe that was cut short has deleted the CA.
	sameCA := held.CA == now.ControlPlane()[0].Membership.CA || held.State == distro.Unfinished && held.CA == ""
	return h.Answers() && held.Record.Cluster == now.Name && held.Record.Address == h.Address && sameCA
}

// ToVisit gives the entries of those that may still be the same machine. An address or a name that is in the file again is a new host's.
func (all Departures) ToVisit(now state.Cluster) (entries []spec.Host) {
	for _, d := range all {
		if d.Address.IsValid() && now.Hosts.At(d.Address) == nil && now.Hosts.Named(d.Name) == nil {
			entries = append(entries, d.Host.Host)
		}
	}
	return entries
}
