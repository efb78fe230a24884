package spec

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/slicesx"
)

// Roles is a set of the things that a host runs. Code asks for the one that it needs, and never for the file's word.
type Roles uint8

// The members of Roles. A control plane's are the API server, the controller manager and the scheduler.
const (
	RunsControlPlane Roles = 1 << iota
	RunsEtcd
	RunsWorkloads
)

// Has reports whether one of some roles is in the set.
func (r Roles) Has(some Roles) bool { return r&some != 0 }

// Roles gives the set that the file's word stands for.
func (r Role) Roles() Roles {
	switch r {
	case RoleControlPlane:
		return RunsControlPlane | RunsEtcd
	case RoleWorker:
		return RunsWorkloads
	}
	return 0
}

// IsControlPlane reports whether the host has an API server.
func (h Host) IsControlPlane() bool { return h.Role.Roles().Has(RunsControlPlane) }

// RunsEtcd reports whether the host has a member of etcd, where that is the cluster's own.
func (h Host) RunsEtcd() bool { return h.Role.Roles().Has(RunsEtcd) }

// IsWorker reports whether the host runs workloads and nothing else.
func (h Host) IsWorker() bool { return h.Role.Roles() == RunsWorkloads }

// IsWindows is false for Linux.
func (h Host) IsWindows() bool { return h.OS == Windows }

// Addresses has the node's one for each IP family. The first is its primary one, by which etcd and the records know it.
func (h Host) Addresses() []netip.Addr {
	return slicesx.Filter([]netip.Addr{h.Address, h.Address6}, netip.Addr.IsValid)
}

// HasAddress reports whether an address is the node's, in any family.
func (h Host) HasAddress(address netip.Addr) bool { return slices.Contains(h.Addresses(), address) }

// NodeIP is Addresses as the kubelet and k3s take them.
func (h Host) NodeIP() string {
	return strings.Join(slicesx.Map(h.Addresses(), netip.Addr.String), ",")
}
