package operation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// RemoveMember takes a member out of etcd, through a host that stays. It goes by the ID, as a later member may have the same name and address.
type RemoveMember struct {
	Member etcd.Member
	// OnlyIfDown is for a member whose host was seen to run no etcd. If it answers all the same, it is another machine's.
	OnlyIfDown bool
}

// Pending implements Task.
func (r RemoveMember) Pending(context.Context, View) ([]plan.Change, error) {
	return always(plan.Delete, "etcd member "+r.Member.Name)
}

// Check reports whether the member is still among some, and says why it must then stay.
func (r RemoveMember) Check(members etcd.Members) (listed bool, _ error) {
	member, listed := members.At(r.Member.Address)
	if listed = listed && member.ID == r.Member.ID; listed && r.OnlyIfDown && member.Healthy {
		const text = "the etcd member %s answers at %s, though the file's host of that address runs none; check that no two machines have it"
		return true, fmt.Errorf(text, member.Name, member.Address)
	}
	return listed, nil
}

// Apply implements Task. It waits, because etcd refuses a change of members for some seconds after one.
func (r RemoveMember) Apply(ctx context.Context, env Env) error {
	through, _ := env.APIServer()
	return await.Until(ctx, time.Minute, func(ctx context.Context) error {
		members, err := env.Etcd(through).Health(ctx)
		if err != nil {
			return err
		}
		if listed, err := r.Check(members); err != nil || !listed {
			return err
		}
		return env.Etcd(through).Remove(ctx, r.Member.ID)
	})
}

// ShrinkEtcd compacts the history and defragments the host's member. It deletes no key.
type ShrinkEtcd struct{}

// Pending implements Task.
func (ShrinkEtcd) Pending(context.Context, View) ([]plan.Change, error) {
	return always(plan.Run, "compact etcd's history, and defragment this member")
}

// Apply implements Task.
func (ShrinkEtcd) Apply(ctx context.Context, env Env) error {
	if err := env.Etcd(env.Host).Compact(ctx); err != nil {
		return err
	}
	return env.Etcd(env.Host).Defragment(ctx)
}

// RaiseEtcdQuota restarts the host's member with the file's quota, if that is larger.
type RaiseEtcdQuota struct{ Setter distro.QuotaSetter }

// Pending implements Task. It takes a negative quota for none, as etcd does.
func (r RaiseEtcdQuota) Pending(ctx context.Context, view View) ([]plan.Change, error) {
	current, wanted, err := r.Setter.EtcdQuota(ctx, view.Reader(view.Host))
	if err != nil || current <= 0 || wanted >= 0 && wanted <= current {
		return nil, err
	}
	return always(plan.Run, fmt.Sprintf("restart etcd on %s with a quota of %d bytes", view.Host.Name, wanted))
}

// Apply implements Task.
func (r RaiseEtcdQuota) Apply(ctx context.Context, env Env) error {
	_, wanted, err := r.Setter.EtcdQuota(ctx, env.Reader(env.Host))
	if err != nil {
		return err
	}
	return r.Setter.SetEtcdQuota(ctx, env.machine(), wanted, env.Wait)
}

// EtcdHasRoom is the host's member with a leader. It fails if that would be full again at once. Setter may be nil.
type EtcdHasRoom struct{ Setter distro.QuotaSetter }

// Await implements Condition.
func (c EtcdHasRoom) Await(ctx context.Context, env Env) error {
	var status facts.EtcdStatus
	err := env.until(ctx, func(ctx context.Context) (err error) {
		if status, err = env.Etcd(env.Host).Status(ctx); err == nil && !status.HasLeader {
			err = errors.New("etcd has no leader")
		}
		return err
	})
	quota, advice := status.Quota, "Restart the servers in turn with the etcd argument quota-backend-bytes=%d, and run apply. "
	if err == nil && c.Setter != nil {
		advice = "Put this under kubernetes.patches.kubeadm, and run apply:\n    etcd: {local: {extraArgs: [{name: quota-backend-bytes, value: \"%d\"}]}}\n"
		quota, _, err = c.Setter.EtcdQuota(ctx, env.Reader(env.Host))
	}
	if err != nil || quota <= 0 || status.Bytes <= quota/100*95 {
		return err
	}
	return fmt.Errorf("etcd holds %d MiB of live data, and its quota is %d MiB. %s"+
		"Or delete objects that you no longer need, which a full etcd allows, and run apply",
		status.Bytes>>20, quota>>20, fmt.Sprintf(advice, 2*max(quota, status.Bytes)))
}

// ClearAlarm lets a full etcd take writes again.
type ClearAlarm struct{}

// Pending implements Task.
func (ClearAlarm) Pending(context.Context, View) ([]plan.Change, error) {
	return always(plan.Run, "clear etcd's NOSPACE alarm")
}

// Apply implements Task.
func (ClearAlarm) Apply(ctx context.Context, env Env) error {
	return env.Etcd(env.Now.EtcdHosts()[0]).ClearNoSpace(ctx)
}
