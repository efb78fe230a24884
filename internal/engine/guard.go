package engine

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/state"
)

// disruption is operations on one host that are guarded as one.
type disruption struct {
	*Plan
	host    *state.Host
	ops     []*operation.Operation
	effects operation.Effects
	// peers are the other control-plane hosts that are members by then.
	peers state.Hosts
	// released is true when the host has given the VIP up before.
	released bool
	// earlier are the disruptions that come before it.
	earlier []*disruption
}

// newGuard follows the control plane's members through the graph, whose changes to them come one at a time.
func (p *Plan) newGuard() func(*state.Host, []*operation.Operation) []*operation.Operation {
	members, released := p.Now.ControlPlane(), map[netip.Addr]bool{}
	return func(h *state.Host, ops []*operation.Operation) []*operation.Operation {
		d := &disruption{Plan: p, host: h, peers: members.Without(h), released: released[h.Address], earlier: p.disruptions}
		for _, op := range ops {
			if d.effects |= op.Effects; op.Effects != operation.AwaitsHealth {
				d.ops = append(d.ops, op)
			}
		}
		switch {
		case d.effects.Has(operation.StartsEtcd | operation.JoinsEtcd):
			members = append(members.Without(h), h)
		case d.effects.Has(operation.LeavesEtcd | operation.Permanent):
			members = d.peers
		}
		released[h.Address] = d.released || d.effects.Has(operation.ReleasesVIP)
		p.disruptions, p.effectful[h.Name] = append(p.disruptions, d), append(p.effectful[h.Name], d.ops...)
		return d.guarded()
	}
}

// guarded puts the guards around the operations.
func (d *disruption) guarded() []*operation.Operation {
	if d.effects.Has(operation.EndsCluster) {
		return d.ops
	}
	for _, op := range d.ops {
		d.hooks[op] = d.hooksOf(op)
	}
	return slices.Concat(d.drain(), d.checkControlPlane(), d.handOverVIP(), d.ops, d.healthGate(), d.resumeVIP(), d.uncordon())
}

func (d *disruption) hooksOf(op *operation.Operation) (own hooks) {
	if op.Effects.Has(changesControlPlane) {
		own.before = func(ctx context.Context) error { return d.awaitSafe(ctx, op.Effects) }
	}
	if d.returns() {
		own.onFailure = d.laterHostsServe
	}
	return own
}

const (
	changesControlPlane = operation.StopsControlPlane | operation.JoinsEtcd | operation.LeavesEtcd
	stopsServices       = operation.StopsAPIServer | operation.RestartsNode
)

// returns is true when the host is to work again afterwards.
func (d *disruption) returns() bool {
	return d.effects.Has(stopsServices|operation.AwaitsHealth) && !d.effects.Has(operation.Permanent)
}

// changes says, once the steps are inspected, whether an operation with one of some effects has something to do.
func (d *disruption) changes(effects operation.Effects) func() bool {
	return func() bool { return d.hasChange(d.ops, operation.Trigger{Effects: effects}) }
}

// add makes the operations of a phase guards.
func (d *disruption) add(phase operation.Phase, own hooks) []*operation.Operation {
	ops := phase.Operations()
	for _, op := range ops {
		d.hooks[op] = own
	}
	return ops
}

func (d *disruption) laterHostsServe(err error) error {
	return fmt.Errorf("%w\nThe hosts after %s have not been changed, and serve as before. Fix %[2]s, or put the file back as it was", err, d.host.Name)
}
