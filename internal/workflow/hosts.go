package workflow

import (
	"path"
	"slices"

	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	"github.com/slipway-k8s/slipway/internal/state"
)

func members(want desired.Cluster) state.Hosts { return want.Selected.Where((*state.Host).IsMember) }

func newHosts(want desired.Cluster) state.Hosts { return want.Selected.Where((*state.Host).IsNew) }

func memberControlPlane(want desired.Cluster) state.Hosts {
	return members(want).Where((*state.Host).IsControlPlane)
}

func newControlPlane(want desired.Cluster) state.Hosts {
	return newHosts(want).Where((*state.Host).IsControlPlane)
}

// initHost is where a new cluster starts: the host where an init was interrupted, else the first. It is nil for a cluster that exists.
func initHost(now state.Cluster, want desired.Cluster) *state.Host {
	candidates := newControlPlane(want).First(func(h *state.Host) bool { return h.Membership.Record.RanInit })
	if now.Exists() || len(candidates) == 0 {
		return nil
	}
	return candidates[0]
}

// joiningControlPlane are the hosts by which the control plane grows.
func joiningControlPlane(now state.Cluster, want desired.Cluster) state.Hosts {
	if first := initHost(now, want); first != nil {
		return newControlPlane(want).Without(first)
	}
	return newControlPlane(want)
}

// drifted are the selected control-plane members whose settings are not the file's. A host whose update was interrupted is updated first.
func drifted(want desired.Cluster) state.Hosts {
	hosts := memberControlPlane(want).Where(func(h *state.Host) bool { return want.Drift(h).Any })
	return hosts.First(func(h *state.Host) bool { return h.Membership.Record.Changing })
}

// isUpgrade reports whether any API server has another version than the one that is wanted.
func isUpgrade(now state.Cluster, want desired.Cluster) bool {
	return now.ControlPlane().Any(func(h *state.Host) bool { return h.Membership.Version != want.Version })
}

// kubeletIsBehind is true for a member whose kubelet has another version than the one that is wanted. A Node that was deleted does not show that.
func kubeletIsBehind(now state.Cluster, want desired.Cluster, h *state.Host) bool {
	if nodes, known := now.Nodes.Get(); known {
		return nodes[h.Name] != nil && state.KubeletVersion(nodes[h.Name]) != want.Version
	}
	// With no API to ask, only an adopted kubelet that no upgrade has touched counts as having that version.
	return !h.Membership.Record.Adopted || slices.ContainsFunc(now.Ledgers[h.Name], func(file string) bool { return path.Dir(file) == linux.Bin })
}

// keepsOwnKubelet is true for an adopted host until an upgrade.
func keepsOwnKubelet(now state.Cluster, want desired.Cluster, h *state.Host) bool {
	return h.Membership.Adopted && (h.Adopting || !kubeletIsBehind(now, want, h))
}

// defersRuntime and defersKubelet are true where a service is changed only once the host can be spared. One that does not run has nothing to disturb.
func defersRuntime(want desired.Cluster, h *state.Host) bool {
	return h.IsMember() && h.Facts.Containerd.Active && want.Software(h).Runtime != nil
}

func defersKubelet(now state.Cluster, want desired.Cluster, h *state.Host) bool {
	return h.IsMember() && !keepsOwnKubelet(now, want, h) && (h.Facts.Kubelet.Active || kubeletIsBehind(now, want, h))
}
