package workflow

import (
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Hosts are prepared side by side with all else, and add-ons start while the control plane grows. These keep what must be in order so.
const (
	// hostsMayChange is when the firewalls are open and etcd takes writes.
	hostsMayChange      op.Milestone = "hosts may change"
	controlPlaneUpdated op.Milestone = "the control plane is updated"
	// workloadNodesLabelled also has the kubelets' certificates approved. Until then no log can be read, and so no failure explained.
	workloadNodesLabelled op.Milestone = "the nodes that run workloads are labelled"
	otherNodesLabelled    op.Milestone = "the other nodes are labelled"
	podNetworkStarted     op.Milestone = "the pod network has started"
	workloadNodesReady    op.Milestone = "the nodes that run workloads are ready"
)

// workOn is reached by each phase that later work on a host must follow.
func workOn(h *state.Host) op.Milestone { return op.Milestone("work on " + h.Name) }

// earlierWorkOn is all that comes before further work on some hosts.
func earlierWorkOn(hosts ...*state.Host) []op.Milestone {
	return append(slicesx.Map(hosts, workOn), hostsMayChange)
}

// next has a phase follow the work on its host so far, and come before what is still to do there.
func next(h *state.Host, phase op.Phase) op.Phase {
	return phase.After(earlierWorkOn(h)...).Reaches(workOn(h))
}
