package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Loss is what a plan does that cannot be undone.
type Loss struct {
	// Hosts leave the cluster, or are wiped.
	Hosts []string
	// Volumes are left with no node to reach them.
	Volumes []state.Volume
	// WithoutAPI is true when hosts are wiped with no drain and no look at their volumes.
	WithoutAPI bool
}

// Loss has the hosts that have left the file first, by name, and then the file's own in its order.
func (p *Plan) Loss() Loss {
	loss, erased := Loss{Volumes: p.Abandons, WithoutAPI: p.WithoutAPI}, map[string]bool{}
	for _, d := range p.disruptions {
		if d.effects.Has(operation.Erases) {
			erased[d.host.Name] = true
		}
	}
	loss.Hosts = slicesx.Filter(slices.Sorted(maps.Keys(erased)), func(name string) bool { return p.Now.Hosts.Named(name) == nil })
	loss.Hosts = append(loss.Hosts, p.Now.Hosts.Where(func(h *state.Host) bool { return erased[h.Name] }).Names()...)
	return loss
}

// Consent returns nil when the user agrees to a plan's changes, and to its loss.
type Consent func(Loss) error

// Approved is a plan that may run. Only Approve makes one.
type Approved struct{ steps *plan.Graph }

// Approve asks for consent, unless the plan changes nothing.
func (p *Plan) Approve(consent Consent) (*Approved, error) {
	if p.Steps.ChangeCount() > 0 {
		if err := consent(p.Loss()); err != nil {
			return nil, err
		}
	}
	return &Approved{p.Steps}, nil
}

// Run does at most parallel steps at a time.
func (a *Approved) Run(ctx context.Context, parallel int, observer plan.Observer) error {
	return a.steps.Run(ctx, parallel, observer)
}
