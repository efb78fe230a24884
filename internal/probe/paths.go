package probe

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
)

// scratchPort takes datagrams where a node's own UDP ports are in use.
const scratchPort = model.ScratchPort

// path is one direction between two nodes.
type path struct {
	facts.Pair
	from, to node
	// open are the ports on which to listens for this round.
	open []model.Port
}

// Paths tries the ports that the cluster needs, and full-size packets, between nodes.
// inside is called only if two nodes have a pod network. A broken one is reported only when it is given.
func (r *Round) Paths(ctx context.Context, inside func() Inside) {
	open := make([][]model.Port, len(r.nodes))
	each(r.nodes, func(i int, n node) { open[i] = r.listen(ctx, n) })
	var paths []path
	for i, from := range r.nodes {
		for _, peer := range r.peersOf(i) {
			to := r.nodes[peer]
			// An address that is not the node's may be anybody's.
			if _, own := to.Facts.Address(to.Address); own {
				paths = append(paths, path{facts.Pair{From: from.Name, To: to.Name}, from, to, open[peer]})
			}
		}
	}
	each(paths, func(_ int, p path) {
		each(r.cluster.Ports, func(_ int, port model.Port) {
			if port.From.Has(p.from.Node) && port.On.Has(p.to.Node) && !p.reaches(ctx, port) {
				r.note(func(t *facts.Traffic) {
					t.Blocked = append(t.Blocked, facts.Blocked{Pair: p.Pair, Port: port.String()})
				})
			}
		})
	})
	each(paths, func(_ int, p path) {
		r.measure(ctx, p)
		r.overlay(ctx, p, inside)
	})
}

// peersOf adds the control plane to the sample, as every node depends on it.
func (r *Round) peersOf(index int) []int {
	peers := model.PeersOf(index, len(r.nodes))
	for i, n := range r.nodes {
		if n.IsControlPlane() && i != index && !slices.Contains(peers, i) {
			peers = append(peers, i)
		}
	}
	return peers
}

// listen takes the cluster's own ports only on a blank host. On any other, their owner may be about to start.
func (r *Round) listen(ctx context.Context, n node) (open []model.Port) {
	ctx, cancel := await.Within(ctx, 30*time.Second)
	defer cancel()
	for _, port := range append(slices.Clone(r.cluster.Ports), model.Port{Protocol: "udp", Number: scratchPort, On: model.Everyone, From: model.Everyone}) {
		_, taken := n.Facts.Listener(port.Protocol, port.Number)
		switch {
		case len(r.nodes) == 1 || !port.On.Has(n.Node) || port.From == model.Nobody:
		case !taken && (n.Blank || port.Number == scratchPort) && n.Listen(ctx, port.Protocol, port.Number) == nil:
			open = append(open, port)
		case port.Protocol == "udp" && port.Number != scratchPort && (!port.Tunnel || !n.Joined):
			r.skip(port.String()+" was not tried where it is the cluster's own", "port-blocked")
		}
	}
	return open
}

// reaches is true also for what cannot be tried.
func (p path) reaches(ctx context.Context, port model.Port) bool {
	to, listening := netip.AddrPortFrom(p.to.Address, port.Number), slices.Contains(p.open, port)
	if port.Protocol == "udp" {
		return !listening || p.delivers(ctx, to, 0, nil)
	}
	err := connect(ctx, p.from, to)
	// One connection can be lost by chance. A firewall drops the next too.
	if err != nil && !errors.Is(err, host.ErrRefused) {
		err = connect(ctx, p.from, to)
	}
	if !errors.Is(err, host.ErrRefused) || listening {
		return err == nil
	}
	// With nothing there to accept it, a refusal shows that packets pass. The server may have stopped or started since the survey.
	serves := func() bool { return p.to.Facts.Serves(to) && p.to.Listening(ctx, port.Number) }
	return !serves() || connect(ctx, p.from, to) == nil || !serves()
}

// patiently ends its context when the patience is spent. A host that is slow to answer at all then gets longer, so that load is not taken for loss.
func patiently(ctx context.Context, nodes ...node) (context.Context, context.CancelFunc) {
	ctx, cancel := await.Within(ctx, time.Minute)
	timer := time.AfterFunc(patience, func() {
		asked := time.Now()
		each(nodes, func(_ int, n node) { _, _ = n.ClockOffset(ctx) }) // only the time that it takes matters
		time.AfterFunc(10*time.Since(asked), cancel)
	})
	return ctx, func() { timer.Stop(); cancel() }
}

func connect(ctx context.Context, from node, to netip.AddrPort) error {
	ctx, cancel := patiently(ctx, from)
	defer cancel()
	return from.Connect(ctx, to)
}

// resending tries each second, as one datagram may be lost by chance. Earlier tries go on waiting.
func resending(ctx context.Context, try func(context.Context) error, nodes ...node) bool {
	ctx, cancel := patiently(ctx, nodes...)
	defer cancel()
	var passed atomic.Bool
	for ticks := time.Tick(time.Second); ctx.Err() == nil; {
		go func() {
			if try(ctx) == nil {
				passed.Store(true)
				cancel()
			}
		}()
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
	return passed.Load()
}

// delivers sends a datagram of some size, inside a wrapping if there is one, until it reaches a listener of this round.
func (p path) delivers(ctx context.Context, to netip.AddrPort, size int, wrap func([]byte) []byte) bool {
	payload, arrived := p.to.Expect(size)
	if wrap != nil {
		payload = wrap(payload)
	}
	return resending(ctx, func(ctx context.Context) error { return errors.Join(p.from.Send(to, payload), arrived(ctx)) }, p.from, p.to)
}

// commonMTUs are tried after a full-size packet is lost: Ethernet, PPPoE, and the usual tunnels.
var commonMTUs = []int{1500, 1492, 1480, 1460, 1450, 1420, 1400, 1380, 1350, 1300, 1280, 1200, 1000, 576}

// measure sends the largest packet that both ends' links take.
func (r *Round) measure(ctx context.Context, p path) {
	const headers = 28
	_, ours := p.from.Link()
	_, theirs := p.to.Link()
	full := min(ours, theirs, 9216)
	index := slices.IndexFunc(p.open, func(port model.Port) bool { return port.Protocol == "udp" })
	passes := func(size int) bool {
		return index >= 0 && p.delivers(ctx, netip.AddrPortFrom(p.to.Address, p.open[index].Number), size-headers, nil)
	}
	if passes(full) {
		return
	}
	passed := make([]int, len(commonMTUs))
	each(commonMTUs, func(i, size int) {
		if size < full && passes(size) {
			passed[i] = size
		}
	})
	if largest := slices.Max(passed); largest > 0 {
		r.note(func(t *facts.Traffic) {
			t.Narrow = append(t.Narrow, facts.Narrow{Pair: p.Pair, Sent: full, Passes: largest})
		})
	} else {
		r.skip(fmt.Sprintf("no test datagram reaches %s, so the path's MTU is not known", p.To), "mtu-mismatch")
	}
}
