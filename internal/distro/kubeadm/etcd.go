package kubeadm

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// forgetting removes the etcd members of hosts that were seen to have no finished etcd.
type forgetting []model.Node

func (*installer) Forget(nodes []model.Node) node.Task { return forgetting(nodes) }

// stale goes by address, because only there was the data seen to be gone.
func (f forgetting) stale(ctx context.Context, sponsor host.Reader) ([]host.EtcdMember, error) {
	members, err := sponsor.EtcdMembers(ctx)
	if err != nil {
		return nil, err
	}
	var stale []host.EtcdMember
	for _, member := range members {
		for _, n := range f {
			if slices.Contains(member.PeerURLs, fmt.Sprintf("https://%s:2380", n.Address)) {
				member.Name = n.Name
				stale = append(stale, member)
			} else if member.Name == n.Name {
				return nil, fmt.Errorf("etcd has a member %s at %s, and the file has it at %s; correct the address, or give the new host a name of its own", n.Name, member.PeerURLs, n.Address)
			}
		}
	}
	return stale, nil
}

func (f forgetting) Pending(ctx context.Context, sponsor host.Reader) (changes []plan.Change, err error) {
	stale, err := f.stale(ctx, sponsor)
	for _, member := range stale {
		changes = append(changes, plan.Change{Action: plan.Delete, Subject: "etcd member " + member.Name})
	}
	return changes, err
}

// Apply waits, because etcd refuses a change of members for some seconds after one.
func (f forgetting) Apply(ctx context.Context, sponsor *host.Host) error {
	return await.Until(ctx, time.Minute, func(ctx context.Context) error {
		stale, err := f.stale(ctx, sponsor.Reader)
		for _, member := range stale {
			if _, err := sponsor.Run(ctx, host.Program("etcdctl", "member", "remove", fmt.Sprintf("%x", member.ID))); err != nil {
				return err
			}
		}
		return err
	})
}
