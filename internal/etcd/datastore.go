// Package etcd looks after the cluster's etcd through a control-plane host: members, quorum and snapshots.
package etcd

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/slicesx"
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
	// ClearNoSpace lets a full etcd take writes again. Any other alarm stands.
	ClearNoSpace(context.Context) error
}

// Access is how a host reaches its member.
type Access struct {
	// Endpoint is a URL, or empty for etcd's usual one on the host itself.
	Endpoint string
	// CA, Certificate and Key are the paths of a client's files there.
	CA, Certificate, Key string
}

// On uses etcd's own client, with connections that start on a host.
func On(machine *host.Host, access Access) Datastore { return remote{machine, access} }

type remote struct {
	machine *host.Host
	Access
}

const (
	readTimeout, requestTimeout = 3 * time.Second, 10 * time.Second
	// rewriteTimeout is enough for a full database.
	rewriteTimeout = 15 * time.Minute
)

// credentials are read afresh each time, as a run may renew them.
func (r remote) credentials(ctx context.Context) (*tls.Config, error) {
	files, err := r.machine.Read(ctx, r.CA, r.Certificate, r.Key)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair([]byte(files[r.Certificate]), []byte(files[r.Key]))
	roots := x509.NewCertPool()
	if err != nil || !roots.AppendCertsFromPEM([]byte(files[r.CA])) {
		return nil, fmt.Errorf("one of %s, %s and %s is missing or damaged", r.CA, r.Certificate, r.Key)
	}
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, nil
}

// failFast has a call report why there is no connection, where the client would wait for one until its deadline.
func failFast(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	return invoke(ctx, method, request, reply, conn, append(options, grpc.WaitForReady(false))...)
}

type request func(context.Context, *clientv3.Client) error

func (r remote) askAt(ctx context.Context, endpoint string, credentials *tls.Config, timeout time.Duration, ask request) error {
	ctx, cancel := await.Within(ctx, timeout)
	defer cancel()
	dial := func(_ context.Context, address string) (net.Conn, error) { return r.machine.Relay(address) }
	client, err := clientv3.New(clientv3.Config{
		Context: ctx, Endpoints: []string{endpoint}, TLS: credentials, Logger: zap.NewNop(), MaxUnaryRetries: 1,
		DialOptions: []grpc.DialOption{grpc.WithContextDialer(dial), grpc.WithChainUnaryInterceptor(failFast)},
	})
	if err != nil {
		return err
	}
	defer client.Close()
	return ask(ctx, client)
}

// ask is for the host's own member.
func (r remote) ask(ctx context.Context, what string, timeout time.Duration, ask request) error {
	credentials, err := r.credentials(ctx)
	if err == nil {
		err = r.askAt(ctx, cmp.Or(r.Endpoint, "https://127.0.0.1:2379"), credentials, timeout, ask)
	}
	if err != nil {
		return fmt.Errorf("%s through %s: %w", what, r.machine.Name(), err)
	}
	return nil
}

func (r remote) Members(ctx context.Context) (members Members, err error) {
	err = r.ask(ctx, "list etcd's members", requestTimeout, func(ctx context.Context, client *clientv3.Client) error {
		list, err := client.MemberList(ctx, clientv3.WithSerializable())
		if err == nil {
			members = slicesx.Map(list.Members, memberOf)
		}
		return err
	})
	return members, err
}

func memberOf(listed *etcdserverpb.Member) Member {
	member := Member{ID: listed.ID, Name: listed.Name, Learner: listed.IsLearner, endpoints: listed.ClientURLs}
	for _, url := range slices.Concat(listed.PeerURLs, listed.ClientURLs) {
		address, _ := netip.ParseAddrPort(strings.TrimPrefix(url, "https://")) // a name is no host's address
		member.Address = cmp.Or(member.Address, address.Addr())
	}
	member.Name = cmp.Or(member.Name, member.Address.String())
	return member
}

func (r remote) Health(ctx context.Context) (Members, error) {
	members, err := r.Members(ctx)
	if err != nil {
		return nil, err
	}
	credentials, err := r.credentials(ctx)
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	// A hardened sshd has few sessions to give.
	group.SetLimit(2)
	for i, member := range members {
		group.Go(func() error {
			members[i].Healthy = slices.ContainsFunc(member.endpoints, func(endpoint string) bool {
				return r.askAt(ctx, endpoint, credentials, requestTimeout, commitsRead) == nil
			})
			return nil
		})
	}
	_ = group.Wait() // nothing in it fails
	return members, ctx.Err()
}

// commitsRead needs the quorum, also to refuse a client that lacks the right.
func commitsRead(ctx context.Context, client *clientv3.Client) error {
	// A slow way to the host must not count against the member, so the connection comes first.
	if _, err := client.MemberList(ctx, clientv3.WithSerializable()); err != nil {
		return err
	}
	ctx, cancel := await.Within(ctx, readTimeout)
	defer cancel()
	if _, err := client.Get(ctx, "health"); !errors.Is(err, rpctypes.ErrPermissionDenied) {
		return err
	}
	return nil
}

func (r remote) Remove(ctx context.Context, id uint64) error {
	return r.ask(ctx, "remove the member", requestTimeout, func(ctx context.Context, client *clientv3.Client) error {
		_, err := client.MemberRemove(ctx, id)
		return err
	})
}

func (r remote) Status(ctx context.Context) (status facts.EtcdStatus, err error) {
	err = r.ask(ctx, "ask etcd for its status", requestTimeout, func(ctx context.Context, client *clientv3.Client) error {
		said, err := etcdserverpb.NewMaintenanceClient(client.ActiveConnection()).Status(ctx, new(etcdserverpb.StatusRequest))
		if err == nil {
			status = facts.EtcdStatus{
				Member: said.Header.MemberId, Version: said.Version, Revision: said.Header.Revision,
				Bytes: said.DbSize, Quota: said.DbSizeQuota, HasLeader: said.Leader != 0, Alarms: facts.AlarmsIn(said.Errors),
			}
		}
		return err
	})
	return status, err
}

// Compact returns once the host's own member has done so, also when another host asked first.
func (r remote) Compact(ctx context.Context) error {
	status, err := r.Status(ctx)
	if err != nil {
		return err
	}
	return r.ask(ctx, "compact etcd", rewriteTimeout, func(ctx context.Context, client *clientv3.Client) error {
		if _, err := client.Compact(ctx, status.Revision, clientv3.WithCompactPhysical()); !errors.Is(err, rpctypes.ErrCompacted) {
			return err
		}
		return nil
	})
}

func (r remote) Defragment(ctx context.Context) error {
	return r.ask(ctx, "defragment etcd", rewriteTimeout, func(ctx context.Context, client *clientv3.Client) error {
		_, err := etcdserverpb.NewMaintenanceClient(client.ActiveConnection()).Defragment(ctx, new(etcdserverpb.DefragmentRequest))
		return err
	})
}

func (r remote) ClearNoSpace(ctx context.Context) error {
	return r.ask(ctx, "clear etcd's alarm", requestTimeout, func(ctx context.Context, client *clientv3.Client) error {
		raised, err := client.AlarmList(ctx)
		if err != nil {
			return err
		}
		for _, alarm := range raised.Alarms {
			if alarm.Alarm == etcdserverpb.AlarmType_NOSPACE && err == nil {
				_, err = client.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm))
			}
		}
		return err
	})
}
