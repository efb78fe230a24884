// Package probe sends real packets between hosts, and says what did not arrive. It leaves nothing behind.
package probe

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
)

// patience is how long a packet may take. Only a fault costs that time.
const patience = 5 * time.Second

// Inside is what probes need to know of a running cluster.
type Inside struct {
	// Pods has the address of one running pod a node. For a node with none, its own address in the pod range is tried.
	Pods map[string]netip.Addr
	// DNS is the cluster's name server. It is not valid when there is none.
	DNS netip.Addr
}

type node struct {
	model.Node
	*host.Prober
}

// Round is the probes of one run. Its methods may run side by side.
type Round struct {
	cluster *model.Cluster
	nodes   []node

	mu    sync.Mutex
	found facts.Traffic
}

// Start takes a connection for each node of the cluster, which is nil for one that does not answer.
// It has compared the clocks when it returns.
func Start(ctx context.Context, cluster *model.Cluster, connections []*host.Host) *Round {
	r := &Round{cluster: cluster, found: facts.Traffic{Answers: map[netip.Addr][]string{}, Clocks: map[string]time.Duration{},
		Fsync: map[string]time.Duration{}}}
	started := make([]*host.Prober, len(connections))
	each(connections, func(i int, connection *host.Host) {
		if n := cluster.Nodes[i]; connection != nil && n.Facts.Systemd {
			started[i] = r.start(ctx, n.Name, connection)
		} else if connection != nil && n.IsWindows() {
			r.note(func(t *facts.Traffic) { t.Clocks[n.Name] = n.Facts.Windows.ClockOffset })
			r.skip("no probes go to or from Windows hosts; verify sends traffic there", "port-blocked", "mtu-mismatch", "overlay-broken", "dns-broken")
		}
	})
	for i, prober := range started {
		if prober != nil {
			r.nodes = append(r.nodes, node{cluster.Nodes[i], prober})
		}
	}
	return r
}

func (r *Round) start(ctx context.Context, name string, connection *host.Host) *host.Prober {
	prober := connection.Prober(ctx)
	ctx, cancel := await.Within(ctx, time.Minute)
	defer cancel()
	offset, err := prober.ClockOffset(ctx)
	if err != nil {
		prober.Close()
		r.skip(fmt.Sprintf("%s runs no probes, which need bash: %v", name, err), "port-blocked", "mtu-mismatch", "clock-skew", "slow-etcd-disk")
		return nil
	}
	r.note(func(t *facts.Traffic) { t.Clocks[name] = offset })
	return prober
}

// End closes the probes, and says what they found.
func (r *Round) End() facts.Traffic {
	each(r.nodes, func(_ int, n node) { n.Close() })
	return r.found
}

func each[Item any](items []Item, work func(int, Item)) {
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { work(i, item) })
	}
	running.Wait()
}

func (r *Round) note(change func(*facts.Traffic)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.found)
}

func (r *Round) skip(reason string, rules ...string) {
	r.note(func(t *facts.Traffic) { t.Skipped = append(t.Skipped, facts.Skipping(reason, rules...)) })
}

// Disks times synced writes where etcd keeps its data.
func (r *Round) Disks(ctx context.Context) {
	ctx, cancel := await.Within(ctx, 30*time.Second)
	defer cancel()
	each(r.nodes, func(_ int, n node) {
		if !n.IsControlPlane() {
			return
		}
		took, err := n.Fsync(ctx, cmp.Or(n.Facts.EtcdFolder, "/var/lib/etcd"))
		// A slow disk is slow every time, and a busy moment is not.
		for try := 1; try < 4 && err == nil && took > facts.FsyncLimit; try++ {
			took, err = n.Fsync(ctx, cmp.Or(n.Facts.EtcdFolder, "/var/lib/etcd"))
		}
		if err != nil {
			r.skip(fmt.Sprintf("no write could be timed on %s: %v", n.Name, err), "slow-etcd-disk")
		} else {
			r.note(func(t *facts.Traffic) { t.Fsync[n.Name] = took })
		}
	})
}
