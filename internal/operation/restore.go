package operation

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
)

// ResetNodeStatus takes back what a restored cluster believes of its nodes, but for those that run.
type ResetNodeStatus struct{ Running []string }

// Pending implements kube.Task.
func (ResetNodeStatus) Pending(context.Context, *kube.Reader) ([]plan.Change, error) {
	return always(plan.Run, "mark the nodes that have not reported since, and their pods, as not ready")
}

// Apply implements kube.Task.
func (r ResetNodeStatus) Apply(ctx context.Context, api *kube.Client) error {
	nodes, err := api.ListNodes(ctx)
	for name := range nodes {
		if !slices.Contains(r.Running, name) {
			err = errors.Join(err, api.Silence(ctx, name))
		}
	}
	return err
}

// ReturnWorker keeps a worker's pods running, unless it joined after the backup, when its pod range may be another node's.
type ReturnWorker struct {
	Service node.Service
	PodCIDR netip.Prefix
	// Halt and Join make it a node afresh.
	Halt node.Task
	Join distro.ClusterTask
}

// Pending implements Task.
func (ReturnWorker) Pending(context.Context, View) ([]plan.Change, error) {
	return always(plan.Run, "restart the kubelet, or join afresh if the backup does not know the node")
}

// Apply implements Task.
func (r ReturnWorker) Apply(ctx context.Context, env Env) error {
	nodes, err := env.API().ListNodes(ctx)
	if err != nil {
		return err
	}
	if saved := nodes[env.Host.Name]; saved != nil && env.Host.Owns(saved) && r.keepsRange(env.Host, saved) {
		return env.machine().RunAll(ctx, r.Service.Restart())
	}
	if err := r.Halt.Apply(ctx, env.machine()); err != nil {
		return err
	}
	if err := env.client().DeleteNode(ctx, env.Host.Name); err != nil {
		return err
	}
	return ClusterTask{r.Join}.Apply(ctx, env)
}

// keepsRange is false for a host whose pods have another range than its Node in the backup.
func (r ReturnWorker) keepsRange(h *state.Host, saved *corev1.Node) bool {
	own, _ := h.Facts.Overlay(r.PodCIDR)
	return !own.IsValid() || facts.FirstIPv4(saved.Spec.PodCIDR).Contains(own)
}
