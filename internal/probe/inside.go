package probe

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
)

// overlay connects across the pod network. TCP it must be: with broken checksum offload, ping still works.
func (r *Round) overlay(ctx context.Context, p path, inside func() Inside) {
	pods := r.cluster.Network.PodCIDR
	ours, _ := p.from.Facts.Overlay(pods)
	theirs, device := p.to.Facts.Overlay(pods)
	if !p.from.Joined || !p.to.Joined || !ours.IsValid() || !theirs.IsValid() {
		return
	}
	target := theirs
	if inside != nil {
		target = cmp.Or(inside().Pods[p.To], theirs)
	}
	// Nothing listens on the discard port, and the refusal has to cross the pod network too.
	if err := connect(ctx, p.from, netip.AddrPortFrom(target, 9)); err == nil || errors.Is(err, host.ErrRefused) {
		return
	}
	if inside != nil {
		r.note(func(t *facts.Traffic) { t.Overlay = append(t.Overlay, p.Pair) })
	}
	// The kernel holds the tunnel's port, so only a VXLAN packet can show whether it is open. One made here bypasses the sender's device.
	port, tunnelled := r.cluster.Tunnel()
	if !tunnelled || device.VNI == 0 || !p.delivers(ctx, netip.AddrPortFrom(p.to.Address, scratchPort), 0, nil) {
		return
	}
	port.Number = uint16(device.Port)
	if !p.delivers(ctx, netip.AddrPortFrom(p.to.Address, port.Number), 0, func(payload []byte) []byte { return vxlan(device, ours, theirs, payload) }) {
		r.note(func(t *facts.Traffic) {
			t.Blocked = append(t.Blocked, facts.Blocked{Pair: p.Pair, Port: port.String()})
		})
	}
}

// vxlan wraps a datagram for the scratch port as RFC 7348 has it: VXLAN, Ethernet, IPv4, and UDP with no checksum.
func vxlan(device facts.Link, from, to netip.Addr, payload []byte) []byte {
	word := func(value int) []byte { return binary.BigEndian.AppendUint16(nil, uint16(value)) }
	udp := slices.Concat(word(scratchPort), word(scratchPort), word(8+len(payload)), word(0), payload)
	ip := slices.Concat([]byte{0x45, 0}, word(20+len(udp)), word(0), word(0), []byte{64, 17}, word(0), from.AsSlice(), to.AsSlice())
	sum := 0
	for pair := range slices.Chunk(ip, 2) {
		sum += int(binary.BigEndian.Uint16(pair))
		sum = sum&0xffff + sum>>16
	}
	copy(ip[10:], word(^sum))
	mac, _ := net.ParseMAC(device.MAC) // it came from the kernel
	return slices.Concat([]byte{8, 0, 0, 0}, binary.BigEndian.AppendUint32(nil, uint32(device.VNI)<<8), mac, []byte{2, 0, 0, 0, 0, 1}, word(0x0800), ip, udp)
}

// Services has each node connect to the API's endpoint, and look up the API's own Service.
func (r *Round) Services(ctx context.Context, inside Inside) {
	plane := r.cluster.ControlPlane
	endpoint := netip.AddrPortFrom(cmp.Or(plane.VIPAddress, plane.Endpoint.Address()), uint16(plane.Endpoint.Port))
	if !endpoint.Addr().IsValid() {
		r.skip("the endpoint is a name, so only the API servers behind it were tried", "api-unreachable")
	}
	if !inside.DNS.IsValid() && inside.Pods != nil {
		r.skip("the cluster has no DNS Service with the usual label", "dns-broken")
	}
	each(r.nodes, func(_ int, n node) {
		if n.Joined && endpoint.IsValid() && connect(ctx, n, endpoint) != nil {
			r.note(func(t *facts.Traffic) { t.NoEndpoint = append(t.NoEndpoint, n.Name) })
		}
		if n.Joined && inside.DNS.IsValid() && !resending(ctx, func(ctx context.Context) error { return n.resolves(ctx, inside.DNS) }, n) {
			r.note(func(t *facts.Traffic) { t.NoDNS = append(t.NoDNS, n.Name) })
		}
	})
}

func (n node) resolves(ctx context.Context, server netip.Addr) error {
	name, err := dnsmessage.NewName("kubernetes.default.svc." + cmp.Or(n.Facts.ClusterDomain, "cluster.local") + ".")
	message := dnsmessage.Message{Questions: []dnsmessage.Question{{Name: name, Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}}}
	var packet []byte
	if err == nil {
		packet, err = message.Pack()
	}
	if err == nil {
		packet, err = n.Ask(ctx, netip.AddrPortFrom(server, 53), packet)
	}
	if err == nil {
		err = message.Unpack(packet)
	}
	if err == nil && len(message.Answers) == 0 {
		err = errors.New(message.RCode.String())
	}
	return err
}
