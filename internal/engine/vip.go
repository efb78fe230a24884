package engine

import (
	"context"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/state"
)

func (d *disruption) movesVIP() bool {
	return d.Want.VIP != nil && d.effects.Has(operation.StopsAPIServer)
}

// handOverVIP needs a kubelet that runs, as only that can stop the VIP's pod. A host whose certificates have expired serves nothing.
func (d *disruption) handOverVIP() []*operation.Operation {
	expired := d.Now.APIIsDown() && d.host.HasExpiredCertificate("", d.Want.Now)
	if !d.movesVIP() || d.released || len(d.peers) == 0 || !d.host.Facts.Kubelet.Active || expired {
		return nil
	}
	handOver := operation.OnHost(d.host, "Hand the VIP over", d.Want.VIP.HandOver())
	return d.add(handOver, hooks{when: d.changes(operation.StopsAPIServer), before: d.readyPeers})
}

// readyPeers undoes any hand-over of a run that was interrupted, which could have left no other host to take the address.
func (d *disruption) readyPeers(ctx context.Context) error {
	for _, op := range operation.OneByOne(d.peers, d.resume).Operations() {
		if err := d.world.Apply(ctx, op); err != nil {
			return fmt.Errorf("%s: %w", op.Host.Name, err)
		}
	}
	return nil
}

func (d *disruption) resume(h *state.Host) operation.Phase {
	return operation.OnHost(h, "Stand ready to hold the VIP", d.Want.VIP.Resume())
}

// resumeVIP also waits for the pod, so that only one host at a time is without it.
func (d *disruption) resumeVIP() []*operation.Operation {
	if !d.movesVIP() || d.effects.Has(operation.Permanent) {
		return nil
	}
	runs := operation.Wait(d.host, "Wait for "+d.Want.VIP.Name, operation.VIPPodRuns{Provider: d.Want.VIP.Provider})
	return d.add(operation.Seq(d.resume(d.host), operation.If(!d.Now.APIIsDown(), runs)), hooks{when: d.changes(operation.StopsAPIServer)})
}
