package etcd

import (
	"context"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
)

// Datastore is a cluster's etcd, as one control-plane host reaches it. It is the same whether that is stacked, separate or embedded.
type Datastore interface {
	// Members needs no quorum.
	Members(context.Context) (Members, error)
	// Health is Members, and has each commit a read. It takes some seconds when one is down.
	Health(context.Context) (Members, error)
	Remove(ctx context.Context, id uint64) error
	// Status is that of the host's own member, with the alarms of all. It needs no quorum.
	Status(context.Context) (facts.EtcdStatus, error)
	// Compact has every member drop the superseded versions of all keys, as the API server does every five minutes while it can write.
	Compact(context.Context) error
	// Defragment shrinks the database file of the host's own member to what is in use. The member answers nothing meanwhile.
	Defragment(context.Context) error
	// ClearNoSpace lets a full etcd take writes again.
	ClearNoSpace(context.Context) error
}

// On reaches it through a host's etcdctl.
func On(machine *host.Host) Datastore { return ctl{machine} }

type ctl struct{ *host.Host }

func (c ctl) Members(ctx context.Context) (Members, error) { return List(ctx, c.Reader) }
func (c ctl) Health(ctx context.Context) (Members, error)  { return WithHealth(ctx, c.Reader) }
func (c ctl) Remove(ctx context.Context, id uint64) error {
	return c.RunAll(ctx, host.Program("etcdctl", "member", "remove", fmt.Sprintf("%x", id)))
}
func (c ctl) Status(ctx context.Context) (facts.EtcdStatus, error) { return Status(ctx, c.Reader) }
func (c ctl) Compact(ctx context.Context) error                    { return Compact(ctx, c.Host) }
func (c ctl) Defragment(ctx context.Context) error                 { return Defragment(ctx, c.Host) }
func (c ctl) ClearNoSpace(ctx context.Context) error               { return Disarm(ctx, c.Host) }
