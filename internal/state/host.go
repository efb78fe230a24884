package state

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// ErrMaintenance is the Fault of a host that is never logged in to.
var ErrMaintenance = errors.New("it is marked as in maintenance")

// Host is one machine. Its Facts and Membership are known only if it Answers.
type Host struct {
	spec.Host
	// Fault says why the host was not surveyed.
	Fault      error
	Facts      facts.Host
	Membership distro.Membership
	// Adopting is true for a node that another tool made, until apply has recorded it as a member.
	Adopting bool
}

// Answers reports whether the host was surveyed.
func (h *Host) Answers() bool { return h.Fault == nil }

// IsBlank is true only for a host that was seen to hold nothing of a cluster.
func (h *Host) IsBlank() bool { return h.Answers() && h.Membership.State == distro.Blank }

// HasClusterFiles is true only for a host that was seen to hold all or part of a cluster.
func (h *Host) HasClusterFiles() bool { return h.Membership.State != distro.Blank }

// IsMember is true only for a host that was seen to have joined.
func (h *Host) IsMember() bool { return h.Membership.State == distro.Member }

// IsNew is true only for a host that was seen not to have joined.
func (h *Host) IsNew() bool { return h.Answers() && !h.IsMember() }

// IsNode is IsMember, and also true for a node of a cluster that someone else built.
func (h *Host) IsNode() bool {
	return h.IsMember() || h.Membership.State == distro.Foreign && h.Facts.Kubelet.Exists
}

// IsLinux goes by the host's entry.
func (h *Host) IsLinux() bool { return !h.IsWindows() }

// IsAdopting gives Adopting, for Hosts.Where.
func (h *Host) IsAdopting() bool { return h.Adopting }

// InMaintenance gives Maintenance, for Hosts.Where.
func (h *Host) InMaintenance() bool { return h.Maintenance }

// Holds reports whether one of the host's interfaces has an address.
func (h *Host) Holds(address netip.Addr) bool {
	_, holds := h.Facts.Address(address)
	return holds
}

// HasExpiredCertificate looks at the certificates that have part in their path.
func (h *Host) HasExpiredCertificate(part string, now time.Time) bool {
	return slices.ContainsFunc(h.Facts.Certificates, func(c facts.Certificate) bool {
		return strings.Contains(c.Path, part) && !c.NotAfter.IsZero() && now.After(c.NotAfter)
	})
}

// Owns is false for a Node of the host's name that is another machine.
func (h *Host) Owns(node *corev1.Node) bool {
	address := kube.NodeAddress(node)
	return address == "" || slices.ContainsFunc(h.Addresses(), func(own netip.Addr) bool { return own.String() == address })
}

// Hosts are some hosts, in the file's order unless it says otherwise.
type Hosts []*Host

// Where gives those that meet a condition.
func (hosts Hosts) Where(condition func(*Host) bool) Hosts { return slicesx.Filter(hosts, condition) }

// Any reports whether one meets a condition.
func (hosts Hosts) Any(condition func(*Host) bool) bool { return slices.ContainsFunc(hosts, condition) }

// First moves those that meet a condition to the front.
func (hosts Hosts) First(condition func(*Host) bool) Hosts {
	return slices.Concat(hosts.Where(condition), hosts.Where(func(h *Host) bool { return !condition(h) }))
}

// Without gives all but some. A host is known by its address, as one that has left the file may share its name with another.
func (hosts Hosts) Without(others ...*Host) Hosts {
	dropped := map[netip.Addr]bool{}
	for _, h := range others {
		dropped[h.Address] = true
	}
	return hosts.Where(func(h *Host) bool { return !dropped[h.Address] })
}

// Names gives their names.
func (hosts Hosts) Names() []string {
	return slicesx.Map(hosts, func(h *Host) string { return h.Name })
}

// Named is nil when none has the name.
func (hosts Hosts) Named(name string) *Host {
	return hosts.find(func(h *Host) bool { return strings.EqualFold(h.Name, name) })
}

// At is nil when none has the address.
func (hosts Hosts) At(address netip.Addr) *Host {
	return hosts.find(func(h *Host) bool { return h.Address == address })
}

func (hosts Hosts) find(condition func(*Host) bool) *Host {
	if index := slices.IndexFunc(hosts, condition); index >= 0 {
		return hosts[index]
	}
	return nil
}

// Select gives the hosts that a user has named. With no names it gives all that are not in maintenance.
func (hosts Hosts) Select(names []string) (Hosts, error) {
	named := map[*Host]bool{}
	for _, name := range names {
		switch h := hosts.Named(name); {
		case h == nil:
			return nil, rules.UsageError(fmt.Sprintf("the file has no host %q", name))
		case h.Maintenance:
			return nil, rules.UsageError(name + " is marked as in maintenance; take that out of the file first")
		default:
			named[h] = true
		}
	}
	return hosts.Where(func(h *Host) bool { return named[h] || len(names) == 0 && !h.Maintenance }), nil
}

// Changed gives copies of the hosts, each after change.
func (hosts Hosts) Changed(change func(*Host)) Hosts {
	return slicesx.Map(hosts, func(h *Host) *Host {
		copied := *h
		change(&copied)
		return &copied
	})
}
