package workflow

import (
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// These refuse the changes that a live cluster cannot make. The engine refuses those that would cost it its quorum.

const fixedFix = "Put the file back as it was. For the other value, make a new cluster."

var errOutsideEtcd = errors.New("Slipway does not run this cluster's etcd") //nolint:staticcheck // a name

func checkSkew(now state.Cluster, want desired.Cluster) error {
	return rules.Refuse(VersionSkew(now, want.File)...)
}

func checkDepartures(now state.Cluster, want desired.Cluster) error {
	for _, d := range want.Departures(now) {
		switch {
		case d.Alive && now.Hosts.Named(d.Name) != nil:
			return want.Unsupported("hosts", fmt.Sprintf("The node %s is alive at %s, and the file has it at another address.", d.Name, d.Address),
				"Correct the address, or give the new host a name of its own.")
		case d.Alive && d.IsControlPlane() && !d.Answers():
			return rules.Refuse(rules.At(want.File, rules.Error, "host-unreachable", "hosts",
				fmt.Sprintf("%s has left the file and still runs the control plane, and Slipway cannot log in at %s to stop it.", d.Name, d.Address),
				"Put it back in the file and run 'slipway reset "+d.Name+"', or switch it off."))
		}
	}
	return nil
}

func checkFixedSettings(now state.Cluster, want desired.Cluster) error {
	for _, h := range now.ControlPlane() {
		if fixed := want.Drift(h).Fixed; len(fixed) > 0 {
			return want.Unsupported(fixed[0].Subject, fixed[0].Reason, fixedFix)
		}
	}
	return nil
}

func checkPodNetwork(now state.Cluster, want desired.Cluster) error {
	if move := now.Addons.NetworkMove; move != "" && want.IsLimited() && want.Selected.Any((*state.Host).IsWindows) {
		return rules.UsageError(move + ", which concerns every host; run it without --limit")
	}
	// The distribution has compared its own.
	if parts.HasPackagedNetwork(want.Cluster) || now.Addons.Recorded == nil && len(want.Claim) == 0 {
		return nil
	}
	// Until a node is ready, a cluster with none has no pod network at all.
	if running := want.RunningNetwork(now); running != want.Network.CNI && (running != spec.CNINone || now.AnyNodeReady()) {
		message := fmt.Sprintf("The pod network is %s, and cannot change: every pod has its address and routes from it.", running)
		return want.Unsupported("network.cni", message, fixedFix)
	}
	if reason := now.Addons.NetworkFixed; reason != "" {
		return want.Unsupported("network", "On a live cluster, "+reason+".", fixedFix)
	}
	return nil
}

// checkAdopted refuses what Slipway cannot do to a cluster that it did not make.
func checkAdopted(now state.Cluster, want desired.Cluster) error {
	reshapes := len(newControlPlane(want)) > 0 || want.Departures(now).Hosts().Any((*state.Host).IsControlPlane)
	restarts := now.ControlPlane().Any(func(h *state.Host) bool { return want.Drift(h).Restarts })
	switch adopting := now.ControlPlane().Where((*state.Host).IsAdopting); {
	case len(adopting) > 0 && (reshapes || restarts):
		const message = "The file changes the version, settings or hosts of a control plane that is not adopted yet. It runs %s."
		return want.Unsupported("adopt", fmt.Sprintf(message, adopting[0].Membership.Version),
			"Apply the file as the cluster is first, and change it after that.")
	case reshapes && now.Outline.OutsideEtcd:
		return want.Unsupported("hosts", errOutsideEtcd.Error()+", so it adds and removes no control-plane host.",
			"Do that with the tool that runs etcd, then list the hosts as they are.")
	case now.Addons.JoinObstacle != "":
		return want.Unsupported("controlPlane.endpoint", "No host can join: "+now.Addons.JoinObstacle+".",
			"Set controlPlane.endpoint to a free address and take out 'vip: none'. Slipway then holds that address, and moves kube-proxy to it.")
	}
	return nil
}

func checkControlPlane(now state.Cluster, want desired.Cluster) error {
	isCurrent := func(h *state.Host) bool { return h.Membership.Version == want.Version }
	reshapes := len(newControlPlane(want)) > 0 || len(want.Departures(now).Live(spec.RoleControlPlane)) > 0
	endpointMoves := now.ControlPlane().Any(func(h *state.Host) bool { return want.Drift(h).Endpoint })
	behind := now.ControlPlane().Without(want.Selected...).Where(func(h *state.Host) bool { return !isCurrent(h) })
	switch {
	case reshapes && !now.ControlPlane().Any(isCurrent):
		return want.Unsupported("kubernetes.version", "The file changes both the version and the hosts of the control plane.", "Apply one of the two first.")
	case want.IsLimited() && (reshapes || endpointMoves):
		return rules.UsageError("a new control-plane host or endpoint concerns every host; run it without --limit")
	case endpointMoves && len(want.Selected) < len(now.Hosts):
		return want.Unsupported("controlPlane.endpoint", "A host in maintenance would not learn of the new endpoint.",
			"Move the endpoint when every host is back.")
	case outgrowsMaintenance(now, want):
		return want.Unsupported("hosts", "A control-plane host in maintenance would not learn of the new one, and both could hold the VIP.",
			"Add it when that host is back, or take that host out of the file.")
	case len(behind) > 0 && want.Selected.Any((*state.Host).IsWorker):
		return rules.UsageError("no worker may be ahead of the control plane; upgrade " + strings.Join(behind.Names(), ", ") + " first")
	}
	return nil
}

// outgrowsMaintenance is true when a keepalived that this run cannot reach would get a peer whose packets it ignores.
func outgrowsMaintenance(now state.Cluster, want desired.Cluster) bool {
	return want.ControlPlane.VIP == spec.VIPKeepalived && newControlPlane(want).Any(func(h *state.Host) bool { return now.LacksNode(h.Name) }) &&
		now.Hosts.Where((*state.Host).IsControlPlane).Any((*state.Host).InMaintenance)
}

// checkEtcdUpgrade goes by what the members say of their releases, as an adopted cluster's settings may name none.
func checkEtcdUpgrade(now state.Cluster, want desired.Cluster) error {
	restarts := drifted(want).Any(func(h *state.Host) bool { return want.Drift(h).Restarts })
	// An embedded etcd comes with its distribution, and that of an adopted cluster stays until an upgrade.
	stays := now.Outline.Adopted && !isUpgrade(now, want) && want.Versions[spec.ComponentEtcd].IsZero()
	if !restarts || stays || want.Traits.EmbeddedControlPlane || now.Outline.OutsideEtcd {
		return nil
	}
	if len(now.EtcdStatus) == 0 {
		return errors.New("no member of etcd says which release it has; 'slipway doctor' looks for the cause")
	}
	var running []spec.Version
	for name, status := range now.EtcdStatus {
		version, err := spec.ParseVersion(status.Version)
		if err != nil {
			return fmt.Errorf("etcd on %s: %w", name, err)
		}
		running = append(running, version)
	}
	wanted := want.Picker.Component(spec.ComponentEtcd).Version
	behind, floor, needs := etcd.NeedsFirst(running, wanted)
	if !needs {
		return nil
	}
	return rules.Refuse(rules.At(want.File, rules.Error, "version-unsupported", "kubernetes.version",
		fmt.Sprintf("The cluster has etcd %s, and etcd goes on to %s only from %s or a later patch release.", behind, wanted, floor),
		fmt.Sprintf("First apply the cluster's present version with 'versions: {etcd: %s}'. Then take that out, and upgrade.", floor)))
}
