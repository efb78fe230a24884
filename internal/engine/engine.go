// Package engine runs a workflow's graph, and guards each operation by the effects that it declares.
// It alone checks etcd's quorum, hands the VIP over, drains nodes, asks for consent and waits on the health gate.
package engine

import (
	"context"
	"slices"

	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/state"
)

// World is where operations take place: real hosts, or the simulator's model.
type World interface {
	Pending(context.Context, *operation.Operation) ([]plan.Change, error)
	Apply(context.Context, *operation.Operation) error
	Await(context.Context, *operation.Operation) error
	Explain(context.Context, *operation.Operation) string

	// UseAPIServer asks each host once, and has later operations use the first whose API server works.
	UseAPIServer(context.Context, state.Hosts) (*state.Host, error)
	// EtcdHealth asks a host's own member how all are.
	EtcdHealth(context.Context, *state.Host) (etcd.Members, error)
	// NodeHealth fails when a host's own API server or its kubelet does not answer.
	NodeHealth(context.Context, *state.Host) (state.NodeHealth, error)
}

// Plan is a graph with its guards, and with what each step would change.
type Plan struct {
	operation.Graph
	Steps *plan.Graph

	world World
	steps map[*operation.Operation]*plan.Step
	// hooks has what the guards add to an operation.
	hooks map[*operation.Operation]hooks
	// disruptions are in the graph's order.
	disruptions []*disruption
	// effectful has, by host name, the operations with effects.
	effectful map[string][]*operation.Operation
}

// hooks may each be nil.
type hooks struct {
	// when says whether the operation is needed at all.
	when func() bool
	// before comes just before its changes, and await is the wait of a guard.
	before, await func(context.Context) error
	// onFailure adds to its error.
	onFailure func(error) error
}

// Prepare changes nothing. It refuses a graph that would cost etcd its quorum.
func Prepare(ctx context.Context, world World, graph operation.Graph, parallel int) (*Plan, error) {
	p := &Plan{
		Graph: graph, Steps: new(plan.Graph), world: world, steps: map[*operation.Operation]*plan.Step{},
		hooks: map[*operation.Operation]hooks{}, effectful: map[string][]*operation.Operation{},
	}
	graph.Guard(p.newGuard()).Walk(p.addStep)
	if err := p.Steps.Inspect(ctx, parallel); err != nil {
		return nil, err
	}
	return p, p.rehearse(ctx)
}

func (p *Plan) addStep(op *operation.Operation, after []*operation.Operation) {
	own := p.hooks[op]
	// Its guards go by what is pending now, so an operation with effects does no more than that.
	step := plan.Step{Title: op.Title, Independent: op.Independent || op.Effects != 0, When: own.when}
	step.Explain = func(ctx context.Context) string { return p.world.Explain(ctx, op) }
	if op.Host != nil {
		step.Host = op.Host.Name
	}
	if op.Trigger != (operation.Trigger{}) {
		step.When = func() bool { return p.hasChange(p.effectful[step.Host], op.Trigger) }
	}
	if op.Task != nil {
		step.Pending = func(ctx context.Context) ([]plan.Change, error) { return p.world.Pending(ctx, op) }
		step.Apply = own.run(own.before, func(ctx context.Context) error { return p.world.Apply(ctx, op) })
	}
	if op.Until != nil {
		step.Await = own.run(nil, func(ctx context.Context) error { return p.world.Await(ctx, op) })
	} else if own.await != nil {
		step.Await = own.run(nil, own.await)
	}
	p.steps[op] = p.Steps.Add(step, slicesx.Map(after, func(earlier *operation.Operation) *plan.Step { return p.steps[earlier] })...)
}

// run takes a check that may be nil.
func (h hooks) run(check, work func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if check != nil {
			if err := check(ctx); err != nil {
				return err
			}
		}
		err := work(ctx)
		if err != nil && ctx.Err() == nil && h.onFailure != nil {
			err = h.onFailure(err)
		}
		return err
	}
}

// hasChange reports whether one of some operations has a change that meets a trigger.
func (p *Plan) hasChange(ops []*operation.Operation, trigger operation.Trigger) bool {
	return slices.ContainsFunc(ops, func(op *operation.Operation) bool {
		return op.Effects.Has(trigger.Effects) && slices.ContainsFunc(p.Changes(op), trigger.Matches)
	})
}

// Changes is what an operation of the graph would change.
func (p *Plan) Changes(op *operation.Operation) []plan.Change {
	if step := p.steps[op]; step != nil {
		return step.Changes()
	}
	return nil
}
