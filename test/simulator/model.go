// Package simulator runs the real workflows and the real engine on a small model of hosts, etcd, the VIP and the API.
// The model knows an operation by its title alone, and never by the effects that it declares.
package simulator

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// nodeGrace is how long a Node stays ready after its kubelet has stopped.
const nodeGrace = 40 * time.Second

// machine is one host. Each time is when a part that is starting will work.
type machine struct {
	spec.Host
	up        bool
	downSince time.Time

	state  distro.State
	record distro.Record
	ca     string
	// data is the cluster whose etcd it has on disk, or of which it is a node. It is 0 for none.
	data     int
	memberID uint64
	// apiVersion and settings are those with which its control plane runs.
	apiVersion spec.Version
	settings   string
	expired    bool
	// etcdBroken and apiBroken keep one part down on a host that answers.
	etcdBroken, apiBroken bool

	// installed has a digest of each thing that is in place.
	installed      map[string]string
	kubeletVersion spec.Version
	// running is false until it has joined, and after a halt.
	running bool

	controlPlaneAt, kubeletAt, vipAt time.Time
	// vipPod is true while the pod's manifest is in place, and vipHidden while it is handed over.
	vipPod, vipHidden bool
	vipPeers          []string
}

func newMachine(entry spec.Host) *machine {
	return &machine{Host: entry, up: true, installed: map[string]string{}}
}

func (m *machine) isControlPlane() bool { return m.Role == spec.RoleControlPlane }

func (m *machine) kubeletWorks() bool { return m.up && m.running && !time.Now().Before(m.kubeletAt) }

// apiNode is a Node.
type apiNode struct {
	spec.Host
	version spec.Version
	// marked is true once Slipway has noted on it how to reach the host.
	marked, cordoned bool
}

// cluster is one etcd with what it holds. A restore makes another with the same CA.
type cluster struct {
	ca      string
	members etcd.Members
	nodes   map[string]apiNode
	// objects has the titles of the operations whose objects are in place.
	objects       map[string]bool
	storedVersion spec.Version
	settings      string
	// finished is true once its first host is a member.
	finished bool
}

func (c cluster) clone() *cluster {
	c.members, c.nodes, c.objects = slices.Clone(c.members), maps.Clone(c.nodes), maps.Clone(c.objects)
	return &c
}

// World is every machine and cluster of one history.
type World struct {
	mu           sync.Mutex
	distribution spec.Distribution
	machines     []*machine
	// clusters has no entry 0.
	clusters []*cluster
	lastID   uint64
	// holder has the VIP.
	holder string
	// backups has the version of each backup before an upgrade. One of a cluster between two versions is zero.
	backups    []spec.Version
	violations []string
}

// NewWorld has blank hosts.
func NewWorld(distribution spec.Distribution, hosts []spec.Host) *World {
	return &World{distribution: distribution, machines: slicesx.Map(hosts, newMachine), clusters: []*cluster{nil}}
}

// Settle has all that was starting work, and all that was stopping be gone. A world needs that to go on in another bubble.
func (w *World) Settle() {
	for _, m := range w.machines {
		m.controlPlaneAt, m.kubeletAt, m.vipAt, m.downSince = time.Time{}, time.Time{}, time.Time{}, time.Time{}
	}
}

// clone gives a settled copy.
func (w *World) clone() *World {
	copied := &World{distribution: w.distribution, lastID: w.lastID, holder: w.holder, clusters: []*cluster{nil}}
	for _, m := range w.machines {
		own := *m
		own.installed = maps.Clone(m.installed)
		copied.machines = append(copied.machines, &own)
	}
	copied.Settle()
	for _, c := range w.clusters[1:] {
		copied.clusters = append(copied.clusters, c.clone())
	}
	return copied
}

func (w *World) violate(format string, args ...any) {
	w.violations = append(w.violations, fmt.Sprintf(format, args...))
}

// at is nil when no machine has the address.
func (w *World) at(address netip.Addr) *machine {
	if index := slices.IndexFunc(w.machines, func(m *machine) bool { return m.Address == address }); index >= 0 {
		return w.machines[index]
	}
	return nil
}

func (w *World) named(name string) *machine {
	return w.machines[slices.IndexFunc(w.machines, func(m *machine) bool { return m.Name == name })]
}

func (w *World) newID() uint64 {
	w.lastID++
	return w.lastID
}

// etcdRuns reports whether a member's process answers.
func (w *World) etcdRuns(data int, member etcd.Member) bool {
	m := w.at(member.Address)
	return m != nil && m.up && m.running && m.data == data && m.memberID == member.ID && !m.expired && !m.etcdBroken &&
		!time.Now().Before(m.controlPlaneAt)
}

// tally counts the members with a vote, and those of them that run.
func (w *World) tally(data int) (voters, running int) {
	for _, member := range w.clusters[data].members {
		if member.Learner {
			continue
		}
		if voters++; w.etcdRuns(data, member) {
			running++
		}
	}
	return voters, running
}

func (w *World) hasQuorum(data int) bool {
	voters, running := w.tally(data)
	return 2*running > voters
}

// ownEtcdRuns is false too for a host that etcd has removed.
func (w *World) ownEtcdRuns(m *machine) bool {
	if m.data == 0 {
		return false
	}
	member, listed := w.clusters[m.data].members.At(m.Address)
	return listed && w.etcdRuns(m.data, member)
}

// apiWorks reports whether a host's own API server is ready.
func (w *World) apiWorks(m *machine) bool {
	return w.ownEtcdRuns(m) && m.state == distro.Member && !m.apiBroken && w.hasQuorum(m.data)
}

// health is what one host's member says of all.
func (w *World) health(m *machine) (etcd.Members, error) {
	if !w.ownEtcdRuns(m) {
		return nil, errors.New("etcd does not answer on " + m.Name)
	}
	members := slices.Clone(w.clusters[m.data].members)
	for i, member := range members {
		members[i].Healthy = !member.Learner && w.etcdRuns(m.data, member) && w.hasQuorum(m.data)
	}
	return members, nil
}

func (w *World) hasPodNetwork(c *cluster) bool {
	return w.distribution == spec.K3s || c.objects["Start flannel"]
}

func (w *World) nodeIsReady(data int, n apiNode) bool {
	m := w.at(n.Address)
	if m == nil || m.Name != n.Name || m.data != data {
		return false
	}
	return (m.up && m.running || time.Since(m.downSince) < nodeGrace) && w.hasPodNetwork(w.clusters[data])
}

func (w *World) runsVIP(m *machine) bool {
	return m.up && m.running && m.vipPod && !time.Now().Before(m.vipAt)
}

// vipHolders is the one that had the address or its successor, and each host that does not hear that one and so takes it too.
func (w *World) vipHolders() []string {
	candidates := slicesx.Filter(w.machines, w.runsVIP)
	if len(candidates) == 0 {
		return nil
	}
	holder := candidates[max(0, slices.IndexFunc(candidates, func(m *machine) bool { return m.Name == w.holder }))]
	w.holder = holder.Name
	holders := []string{holder.Name}
	for _, m := range candidates {
		hears := slices.Contains(m.vipPeers, holder.Address.String()) && slices.Contains(holder.vipPeers, m.Address.String())
		if m != holder && !hears {
			holders = append(holders, m.Name)
		}
	}
	return holders
}

// powerOff stops a host with no warning.
func (w *World) powerOff(m *machine) { m.up, m.downSince = false, time.Now() }

// wipe leaves a blank machine.
func (w *World) wipe(m *machine) { *m = *newMachine(m.Host) }
