// Package state is what a run has seen of the hosts, etcd and the API, as plain data. Nothing in it changes once it is made.
package state

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Cluster is one look at a cluster. Each command observes the part that its workflow needs.
type Cluster struct {
	// Name is the one in the file.
	Name string
	// Hosts are the file's, and Unlisted those outside it that were visited.
	Hosts, Unlisted Hosts
	// Settings are the distribution's as the cluster has them, and Outline is what they say. They are empty for a new cluster.
	Settings string
	Outline  distro.Outline
	// StoredVersion is the one in the settings that the API holds. It is read while a host's update is unfinished.
	StoredVersion Observed[spec.Version]
	// Ledgers has, by host name, the files that Slipway has written there.
	Ledgers map[string][]string
	// WithoutVIPPod names the control-plane members that were seen to have no manifest for it.
	WithoutVIPPod []string

	// APIReady is known once an API server has answered, or none has for a while.
	APIReady Observed[bool]
	Nodes    Observed[map[string]*corev1.Node]
	// Pods has those of the nodes that were asked about, by node name.
	Pods    map[string][]corev1.Pod
	Volumes Observed[[]corev1.PersistentVolume]
	Addons  Addons

	// EtcdMembers is unknown where they are not Slipway's to change. Only those in EtcdHealth say whether they are healthy.
	EtcdMembers, EtcdHealth Observed[etcd.Members]
	// EtcdStatus has each member that has answered, by host name.
	EtcdStatus map[string]facts.EtcdStatus
}

// Addons is what runs in the cluster.
type Addons struct {
	// Recorded are the objects that Slipway has made. It is nil before the first run has got that far.
	Recorded []addon.Entry
	// Present has, for an adopted cluster, the parts that run, whoever installed them.
	Present map[spec.Part]bool
	// UpstreamNetwork is true when the file's pod network runs as its own manifest installs it. It is read for a claim.
	UpstreamNetwork Observed[bool]
	// NetworkFixed says what the file changes of the pod network that cannot change, and NetworkMove what makes pod traffic pause.
	NetworkFixed, NetworkMove string
	// JoinObstacle says why no new node would work in an adopted cluster.
	JoinObstacle string
	Policies     Policies
	// LoadBalancers are the Services of that type. They are read for a run that may change the add-ons.
	LoadBalancers []corev1.Service
}

// Policies is how a cluster treats NetworkPolicy, where Slipway runs the controller for it.
type Policies struct {
	Enforced bool
	// Refused is true when the API takes none, as an earlier bundle lacked the controller. It is read where no record says so.
	Refused bool
	// Objects are read unless they are enforced on every node.
	Objects []networkingv1.NetworkPolicy
}

// Unenforced are the policies that block nothing now.
func (p Policies) Unenforced() []networkingv1.NetworkPolicy {
	if p.Enforced {
		return nil
	}
	return p.Objects
}

// Plain is the state of a file's hosts if each is a blank, ordinary server.
func Plain(file *spec.Cluster) Cluster {
	now := Cluster{Name: file.Name, Nodes: Known(map[string]*corev1.Node{})}
	for _, entry := range file.Hosts {
		plain := facts.Plain
		if entry.IsWindows() {
			plain = facts.PlainWindows
		}
		entry.Maintenance = false
		now.Hosts = append(now.Hosts, &Host{Host: entry, Facts: plain(entry.Name, netip.PrefixFrom(entry.Address, 24))})
	}
	return now.WithSettings(parts.DistributionOf(file), "")
}

// WithSettings gives the state with other settings than the hosts have recorded, such as a backup's. With none it takes the hosts'.
func (c Cluster) WithSettings(distribution distro.Distribution, settings string) Cluster {
	for _, h := range c.ControlPlane() {
		settings = cmp.Or(settings, h.Membership.Record.Settings)
	}
	c.Settings, c.Outline = settings, distribution.Outline(settings)
	return c
}

// ControlPlane gives the control-plane hosts that answer and hold this cluster.
func (c Cluster) ControlPlane() Hosts {
	return c.Hosts.Where(func(h *Host) bool { return h.IsControlPlane() && c.hasMember(h) })
}

func (c Cluster) hasMember(h *Host) bool {
	return h.IsMember() && h.Membership.Record.Cluster == c.Name
}

// Exists is false while no host that answers has a control plane.
func (c Cluster) Exists() bool { return len(c.ControlPlane()) > 0 }

// IsManaged is true for a cluster that apply has made or adopted.
func (c Cluster) IsManaged() bool {
	return c.ControlPlane().Any(func(h *Host) bool { return !h.Adopting })
}

// APIIsDown is true only when no API server answered for a while.
func (c Cluster) APIIsDown() bool {
	ready, known := c.APIReady.Get()
	return known && !ready
}

// HasLostControlPlane is true when half or more of the control-plane hosts answer and hold no member.
func (c Cluster) HasLostControlPlane() bool {
	all := c.Hosts.Where((*Host).IsControlPlane)
	return 2*len(all.Where((*Host).IsNew)) >= len(all)
}

// EtcdHosts are the members whose etcd Slipway can ask.
func (c Cluster) EtcdHosts() Hosts {
	return c.Hosts.Where(func(h *Host) bool { return h.RunsEtcd() && c.hasMember(h) && !h.Adopting && !c.Outline.NoEtcd })
}

// HasAlarm reports whether a member of etcd has raised an alarm of a kind.
func (c Cluster) HasAlarm(kind string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.EtcdStatus)), func(s facts.EtcdStatus) bool { return s.Has(kind) })
}

// Memberships has one for each host of the file.
func (c Cluster) Memberships() []distro.Membership {
	return slicesx.Map(c.Hosts, func(h *Host) distro.Membership { return h.Membership })
}

// Versions are those of the API servers, the oldest first. That of a host whose manifest is gone is zero.
func (c Cluster) Versions() []spec.Version {
	versions := slicesx.Map(c.ControlPlane(), func(h *Host) spec.Version { return h.Membership.Version })
	slices.SortFunc(versions, spec.Version.Compare)
	return versions
}

// NewestVersion is zero for a new cluster.
func (c Cluster) NewestVersion() (newest spec.Version) {
	if versions := c.Versions(); len(versions) > 0 {
		return versions[len(versions)-1]
	}
	return newest
}

// Unreachable has a finding for each host that should answer and does not.
func (c Cluster) Unreachable(file *spec.File) (findings rules.Findings) {
	for i, h := range c.Hosts {
		if fault, ok := errors.AsType[*host.ConnectError](h.Fault); ok {
			finding := rules.At(file, rules.Error, "host-unreachable", rules.HostSubject(i, "address"), h.Name+": "+fault.Reason, fault.Fix)
			findings = append(findings, finding.On(h.Name))
		}
	}
	return findings
}

// UnreachableNodes is Unreachable, with the ways to go on without a host once there is a cluster.
func (c Cluster) UnreachableNodes(file *spec.File) rules.Findings {
	findings := c.Unreachable(file)
	if !c.IsManaged() {
		return findings
	}
	for i := range findings {
		findings[i].Fix += " If it is meant to be off, give it 'maintenance: true' in the file. " +
			"If it is gone for good, take it out and run 'slipway apply --prune'."
	}
	return findings
}

// RequireCluster is for commands that only use a cluster. They go on without hosts that do not answer.
func (c Cluster) RequireCluster(file *spec.File) error {
	members := c.ControlPlane()
	if len(members) == 0 {
		if err := rules.Refuse(append(c.Unreachable(file), rules.OnMemberships(file, c.Memberships())...)...); err != nil {
			return err
		}
		return fmt.Errorf("no host holds the cluster %s yet; 'slipway apply' makes it", c.Name)
	}
	if members.Any(func(h *Host) bool { return h.Membership.CA != members[0].Membership.CA }) {
		return rules.Refuse(rules.OnMemberships(file, c.Memberships())...)
	}
	return nil
}

// RequireAdopted is for commands that change a cluster, and do not adopt one.
func (c Cluster) RequireAdopted() error {
	if waiting := c.Hosts.Where((*Host).IsAdopting); len(waiting) > 0 {
		return fmt.Errorf("%s has not been adopted yet; run apply first", waiting[0].Name)
	}
	return nil
}
