package workflow

import (
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/desired"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Reboot drains, reboots and uncordons hosts in turn, the control plane first.
func Reboot(now state.Cluster, want desired.Cluster) (op.Graph, error) {
	graph := op.Graph{Now: now, Want: want}
	if err := CheckMembers(now, want); err != nil {
		return graph, err
	}
	if now.APIIsDown() {
		return graph, ErrNeedsAPI
	}
	if own := members(want).Where(func(h *state.Host) bool { return h.Local }); len(own) > 0 {
		return graph, rules.UsageError(own[0].Name + " is this machine, and its reboot would end the run; " +
			"name the other hosts, or run this elsewhere without 'local'")
	}
	if len(memberControlPlane(want)) > 0 && len(want.ControlPlanes()) < 3 {
		graph.Note("With fewer than three control-plane hosts, the API is away while one reboots.")
	}
	reboot := func(h *state.Host) op.Phase {
		return op.Run(h, "Reboot", op.Reboot{}).With(controlPlaneOf(h) | op.RestartsNode | op.StopsPods).Until(op.BootReported{})
	}
	graph.Phase = op.Seq(
		op.OneByOne(memberControlPlane(want), reboot),
		op.InBatches(members(want).Where((*state.Host).IsWorker), want.BatchSize(), reboot),
	)
	return graph, nil
}

// CheckMembers refuses work on the selected hosts unless all answer, and those that the user has named have joined.
func CheckMembers(now state.Cluster, want desired.Cluster) error {
	if err := now.RequireAdopted(); err != nil {
		return err
	}
	silent := slicesx.Filter(now.Unreachable(want.File), func(f rules.Finding) bool { return want.Selected.Named(f.Hosts[0]) != nil })
	if err := rules.Refuse(slices.Concat(silent, rules.OnIdentity(want.File, now.Memberships()))...); err != nil {
		return err
	}
	if strangers := newHosts(want); len(strangers) > 0 && want.IsLimited() {
		return fmt.Errorf("%s has not joined the cluster; run apply first", strangers[0].Name)
	}
	return now.RequireCluster(want.File)
}
