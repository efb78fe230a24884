package probe

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const (
	// arpLimit keeps a large pool from flooding the LAN and the host's neighbour table.
	arpLimit = 256
	// arpSilence covers the kernel's first two requests, which are a second apart.
	arpSilence = 1200 * time.Millisecond
)

// Shared asks who has the VIP, the pools' addresses and those of nodes that were not seen over SSH.
func (r *Round) Shared(ctx context.Context, pools []spec.Range) {
	var addresses []netip.Addr
	for _, pool := range pools {
		for address := pool.First; pool.Contains(address) && len(addresses) <= arpLimit; address = address.Next() {
			addresses = append(addresses, address)
		}
	}
	if len(addresses) > arpLimit {
		r.skip(fmt.Sprintf("ARP was sent only for the pools' first %d addresses", arpLimit), "pool-address-in-use")
		addresses = addresses[:arpLimit]
	}
	for _, n := range r.cluster.Nodes {
		if n.Facts.Sight == facts.Unseen {
			addresses = append(addresses, n.Address)
		}
	}
	r.ARP(ctx, append(addresses, r.cluster.Unlisted...), r.cluster.ControlPlane.VIPAddress)
}

// ARP has one node on its segment ask for each address. Every control-plane host asks for the VIP, as two may answer for it.
func (r *Round) ARP(ctx context.Context, addresses []netip.Addr, vip netip.Addr) {
	asked := make([][]netip.Addr, len(r.nodes))
	for _, address := range addresses {
		if i := slices.IndexFunc(r.nodes, func(n node) bool { return n.isNear(address) }); i >= 0 {
			asked[i] = append(asked[i], address)
		}
	}
	each(r.nodes, func(i int, n node) {
		if n.IsControlPlane() && n.isNear(vip) {
			asked[i] = append(asked[i], vip)
		}
		if err := r.ask(ctx, n, asked[i]); err != nil {
			r.skip(fmt.Sprintf("%s could not send ARP: %v", n.Name, err), "vip-conflict", "pool-address-in-use")
		}
	})
}

func (n node) isNear(address netip.Addr) bool {
	_, ok := n.Facts.Segment(address)
	return ok
}

var errSilent = errors.New("not every address has answered")

func (r *Round) ask(ctx context.Context, n node, addresses []netip.Addr) (err error) {
	if len(addresses) == 0 {
		return nil
	}
	ctx, cancel := await.Within(ctx, 30*time.Second)
	defer cancel()
	byLink := map[string][]netip.Addr{}
	for _, address := range addresses {
		segment, _ := n.Facts.Segment(address)
		if _, own := n.Facts.Address(address); own {
			err = errors.Join(err, n.ARPOwn(ctx, segment.Interface, address))
		} else {
			byLink[segment.Interface] = append(byLink[segment.Interface], address)
		}
	}
	for link, list := range byLink {
		err = errors.Join(err, n.ARP(ctx, link, list))
	}
	var neighbours map[netip.Addr]string
	look := func(context.Context) error {
		if err == nil {
			neighbours, err = n.Neighbours(ctx)
		}
		if err == nil && slices.ContainsFunc(addresses, func(a netip.Addr) bool { return neighbours[a] == "" }) {
			return errSilent
		}
		return nil
	}
	// Silence is the good answer, and the last look is the one that counts.
	if await.Until(ctx, arpSilence, look) != nil {
		_ = look(ctx)
	}
	r.note(func(t *facts.Traffic) {
		for _, address := range addresses {
			if mac := neighbours[address]; mac != "" && !slices.Contains(t.Answers[address], mac) {
				t.Answers[address] = append(t.Answers[address], mac)
			}
		}
	})
	return err
}
