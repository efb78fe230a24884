package workflow

import (
	"github.com/slipway-k8s/slipway/internal/desired"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Apply brings the hosts to what the file says. It refuses a change that the cluster cannot make.
func Apply(now state.Cluster, want desired.Cluster) (op.Graph, error) {
	if err := CheckHosts(now, want.File, want.Limit); err != nil {
		return op.Graph{}, err
	}
	controlPlane := op.Seq(
		initControlPlane(now, want),
		freeEtcdSpace(now, want),
		backUpBeforeUpgrade(now, want),
		removeDeadMembers(now, want),
		reregisterNodes(now, want),
		updateEndpoint(now, want),
		storeConfig(want),
		updateEmbeddedControlPlane(now, want),
	)
	members := op.Seq(
		growControlPlane(now, want),
		removeControlPlaneHosts(now, want),
		updateControlPlane(now, want),
		updateWorkers(now, want),
	)
	// New workers need not wait for the control plane to grow, but they must not be ahead of it.
	workers := joinWorkers(want).After(controlPlaneUpdated)
	work := op.Seq(
		op.Par(
			prepareHosts(now, want),
			op.Seq(controlPlane, op.Par(members, workers)),
			finishNodes(now, want),
			installAddons(now, want),
		),
		pruneFirewalls(now, want),
	)
	return reviewApply(op.Graph{Phase: work, Now: now, Want: want})
}
