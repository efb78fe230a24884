package engine

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/operation"
)

const stopsPods = operation.StopsPods | operation.StopsPodsOnUpgrade

func (d *disruption) drain() []*operation.Operation {
	if !d.mayDrain() {
		return nil
	}
	drain := kube.Drain{Node: d.host.Name, Wait: d.Want.Wait, ForGood: d.effects.Has(operation.Permanent)}
	return d.add(operation.OnNode(d.host, "Drain", drain), hooks{when: d.evicts})
}

// Drained names the nodes whose pods the plan evicts.
func (p *Plan) Drained() (names []string) {
	for _, d := range p.disruptions {
		if !d.effects.Has(operation.EndsCluster) && d.mayDrain() && d.evicts() {
			names = append(names, d.host.Name)
		}
	}
	return names
}

// mayDrain is false where the pods of a host that comes back would have nowhere to go.
func (d *disruption) mayDrain() bool {
	if !d.effects.Has(stopsPods) || d.effects.Has(operation.Permanent) {
		return d.effects.Has(stopsPods)
	}
	return slices.ContainsFunc(d.Want.Nodes, func(other model.Node) bool {
		return other.Address != d.host.Address && !other.Maintenance && other.IsWindows() == d.host.IsWindows() && (other.IsWorker() || other.RunsWorkloads)
	})
}

func (d *disruption) evicts() bool {
	return d.changes(operation.StopsPods)() || d.hasChange(d.ops, operation.Trigger{Effects: operation.StopsPodsOnUpgrade, Upgrade: true})
}

// uncordon also undoes the drain of an earlier run, which ended before the node was healthy again.
func (d *disruption) uncordon() []*operation.Operation {
	leftCordoned := d.effects.Has(operation.AwaitsHealth) && d.Now.IsCordonedBySlipway(d.host.Name)
	if !d.returns() || !d.effects.Has(stopsPods) && !leftCordoned {
		return nil
	}
	when := func() bool { return leftCordoned || d.mayDrain() && d.evicts() }
	return d.add(operation.OnNode(d.host, "Uncordon", kube.Uncordon(d.host.Name)), hooks{when: when})
}
