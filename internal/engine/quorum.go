package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/state"
)

const (
	// A member that has only just restarted gets rehearsalPatience before a plan is refused, and quorumPatience during a run.
	rehearsalPatience = 15 * time.Second
	quorumPatience    = time.Minute
)

// checkControlPlane comes before the VIP is handed over. Each operation is checked once more, just before it starts.
func (d *disruption) checkControlPlane() []*operation.Operation {
	if !d.effects.Has(operation.StopsControlPlane) {
		return nil
	}
	return d.add(operation.Wait(d.host, "Make sure of the quorum", nil), hooks{
		when:  d.changes(operation.StopsControlPlane),
		await: func(ctx context.Context) error { return d.awaitSafe(ctx, d.effects) },
	})
}

// awaitSafe returns once the cluster can do without the host, or can take its change of members.
func (d *disruption) awaitSafe(ctx context.Context, effects operation.Effects) error {
	if d.Now.APIIsDown() {
		return await.Until(ctx, d.Want.Wait, d.mayStopWithoutAPI)
	}
	return await.Until(ctx, quorumPatience, func(ctx context.Context) error {
		asked, err := d.workingPeer(ctx, effects)
		if err != nil || d.Now.Outline.NoEtcd {
			return err
		}
		members, err := d.world.EtcdHealth(ctx, asked)
		if err != nil {
			return err
		}
		_, err = afterChange(members, d.host, effects)
		return err
	})
}

// workingPeer has the run go on through another host's API server. That host's etcd is part of a quorum, so it sees the members as they are.
func (d *disruption) workingPeer(ctx context.Context, effects operation.Effects) (*state.Host, error) {
	// Under an alarm, an API server need not be ready.
	if len(d.peers) == 0 || !effects.Has(operation.StopsAPIServer|operation.JoinsEtcd|operation.LeavesEtcd) {
		return d.host, nil
	}
	peer, err := d.world.UseAPIServer(ctx, d.peers)
	if err != nil {
		return nil, fmt.Errorf("no other API server works, so this host stays as it is: %w", err)
	}
	return peer, nil
}

// afterChange gives the members after an operation on a host, or says why etcd cannot take that.
func afterChange(members etcd.Members, h *state.Host, effects operation.Effects) (etcd.Members, error) {
	others := members.Without(h.Address)
	healthy := append(slices.Clone(others), etcd.Member{Name: h.Name, Address: h.Address, Healthy: true})
	switch {
	case effects.Has(operation.LeavesEtcd):
		return others, members.MayRemove(h.Address)
	case effects.Has(operation.JoinsEtcd):
		return healthy, members.MayAdd()
	case effects.Has(operation.Permanent):
		return others, members.MayStop(h.Address)
	}
	// The health gate lets the run go on only once it is healthy.
	return healthy, members.MayStop(h.Address)
}

// mayStopWithoutAPI asks every member, as any may be cut off. If none answers, only expired certificates show that there is no quorum to lose.
func (d *disruption) mayStopWithoutAPI(ctx context.Context) error {
	if d.Now.Outline.NoEtcd {
		return nil
	}
	all := append(state.Hosts{d.host}, d.peers...)
	var faults []error
	for _, asked := range all {
		members, err := d.world.EtcdHealth(ctx, asked)
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", asked.Name, err))
		} else if err := members.MayStop(d.host.Address); err != nil {
			return err
		}
	}
	expired := all.Where(func(h *state.Host) bool {
		renewed := slices.ContainsFunc(d.earlier, func(e *disruption) bool { return e.host == h && e.effects.Has(operation.StopsEtcd) })
		return !renewed && h.HasExpiredCertificate("/etcd/", d.Want.Now)
	})
	if len(faults) < len(all) || slices.Contains(expired, d.host) || 2*len(expired) >= len(all) {
		return ctx.Err()
	}
	return fmt.Errorf("etcd's certificates are valid and no member says whether it can spare %s; run 'slipway doctor'\n%w", d.host.Name, errors.Join(faults...))
}

// rehearse takes etcd's members through the plan, in its order, so that a run that could not end does not begin.
func (p *Plan) rehearse(ctx context.Context) error {
	changing := slicesx.Filter(p.disruptions, func(d *disruption) bool {
		return d.changes(changesControlPlane)() && !d.effects.Has(operation.EndsCluster)
	})
	if len(changing) == 0 || !p.Now.APIReady.OrZero() || p.Now.Outline.NoEtcd {
		return nil
	}
	var reason error
	err := await.Until(ctx, rehearsalPatience, func(ctx context.Context) error {
		asked, err := p.world.UseAPIServer(ctx, p.Now.ControlPlane())
		if err != nil {
			return err
		}
		members, err := p.world.EtcdHealth(ctx, asked)
		if err != nil {
			return err
		}
		for _, d := range changing {
			if members, reason = afterChange(members, d.host, d.effects); reason != nil {
				break
			}
		}
		return reason
	})
	if reason == nil || ctx.Err() != nil {
		return err
	}
	return rules.Refuse(rules.At(p.Want.File, rules.Error, "quorum-at-risk", "hosts", "This cannot be done now: "+reason.Error()+".",
		"Bring that host back, or take it out of the file and apply that first."))
}
