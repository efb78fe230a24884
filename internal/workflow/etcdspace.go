package workflow

import (
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/facts"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/state"
)

// freeEtcdSpace fixes a full etcd, before the first write to the API. Every part of it can be repeated, and the alarm stands until the last.
func freeEtcdSpace(now state.Cluster, want desired.Cluster) op.Phase {
	if !now.HasAlarm(facts.NoSpace) {
		return op.Phase{}
	}
	setter, _ := want.Installer.(distro.QuotaSetter)
	return op.Seq(
		op.OneByOne(now.EtcdHosts(), func(h *state.Host) op.Phase {
			return op.Seq(
				op.Run(h, "Free space in etcd", op.ShrinkEtcd{}),
				op.If(setter != nil, op.Run(h, "Raise etcd's quota", op.RaiseEtcdQuota{Setter: setter}).With(op.StopsEtcd)),
				op.Wait(h, "Wait for etcd", op.EtcdHasRoom{Setter: setter}),
			)
		}),
		op.Run(nil, "Let etcd take writes", op.ClearAlarm{}).Until(op.AnyAPIServerReady{}),
	).Reaches(hostsMayChange)
}

func checkEtcdAlarms(now state.Cluster, want desired.Cluster) error {
	switch full := now.HasAlarm(facts.NoSpace); {
	case now.HasAlarm(facts.Corrupt) || full && now.Outline.OutsideEtcd:
		return rules.Refuse(rules.OnAlarms(now.EtcdStatus, false)...)
	case full && want.IsLimited():
		return rules.UsageError("etcd is full, which concerns every control-plane host; run it without --limit")
	}
	return nil
}
