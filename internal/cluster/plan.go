package cluster

import (
	"context"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/impact"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Request is what a command is asked for, besides the file. Each uses its part.
type Request struct {
	desired.Options
	Supplier artifact.Supplier
	Parallel int
	// Probe also sends test traffic between the hosts.
	Probe bool
	// Share says whether hosts fetch artifacts from each other.
	Share Sharing
}

// Plan is what a command would do.
type Plan struct {
	*engine.Plan
	// Version is zero for a plan that installs nothing.
	Version spec.Version
	// NewCluster is true when it would make new keys and a new etcd.
	NewCluster bool

	hosts   *observe.Site
	request Request
}

func newPlan(ctx context.Context, hosts *observe.Site, graph operation.Graph, request Request) (*Plan, error) {
	prepared, err := engine.Prepare(ctx, operation.Runner{Site: hosts, Now: graph.Now, Wait: request.Wait}, graph, request.Parallel)
	if err != nil {
		return nil, err
	}
	made := &Plan{Plan: prepared, hosts: hosts, request: request}
	if graph.Want.Stack != nil {
		made.Version = graph.Want.Version
	}
	if api := hosts.API(); api != nil {
		notes, err := made.work().Notes(ctx, api)
		if err != nil {
			return nil, err
		}
		made.Notes = append(made.Notes, notes...)
	}
	return made, nil
}

func (p *Plan) work() impact.Work {
	work := impact.Work{Drained: p.Drained()}
	for _, op := range p.Operations() {
		if _, onObjects := op.Task.(operation.APITask); onObjects {
			work.Changes = append(work.Changes, p.Changes(op)...)
		}
	}
	return work
}

// Run does the plan, once it is approved. It first reads through all that it will send, so that a damaged bundle changes no host.
func (p *Plan) Run(ctx context.Context, approved *engine.Approved, observer plan.Observer) error {
	var blobs []artifact.Blob
	receives := map[*state.Host]bool{}
	for _, op := range p.Operations() {
		carrier, carries := op.HostTask().(node.Carrier)
		if !carries || len(p.Changes(op)) == 0 {
			continue
		}
		carried, err := carrier.Blobs()
		if err != nil {
			return err
		}
		blobs, receives[op.Host] = append(blobs, carried...), receives[op.Host] || len(carried) > 0
	}
	if len(blobs) > 0 {
		if err := artifact.Check(p.Want.Picker.Source, blobs); err != nil {
			return err
		}
	}
	defer p.request.Share.begin(ctx, p.hosts, p.Now.Hosts.Where(func(h *state.Host) bool { return receives[h] && h.IsLinux() && !h.Local }))()
	return approved.Run(ctx, p.request.Parallel, observer)
}

// RunUnattended is Run where the consent was given beforehand, as by a host's release from the pool.
func (p *Plan) RunUnattended(ctx context.Context, observer plan.Observer) error {
	approved, err := p.Approve(func(engine.Loss) error { return nil })
	if err != nil {
		return err
	}
	return p.Run(ctx, approved, observer)
}
