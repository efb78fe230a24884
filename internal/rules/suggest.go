package rules

import (
	"math/bits"
	"net/netip"
	"slices"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// suggestAddresses is ", such as X" for up to count addresses that the file leaves free, or empty.
// The file does not give the LAN's mask, so it keeps to the /24 of near and prefers what follows near.
func (l layout) suggestAddresses(near netip.Addr, count uint64) string {
	if !near.IsValid() {
		return ""
	}
	base := spec.NumberOf(near) &^ 0xff
	block := spec.RangeOf(netip.PrefixFrom(near, 24))
	claims := slices.DeleteFunc(slices.Concat(l.hosts, l.endpoints, l.pools, l.cidrs()), func(c claim) bool { return !c.Overlaps(block) })
	var runs []spec.Range
	// Routers tend to have .1 and .254.
	for offset := uint32(2); offset < 254; offset++ {
		address, last := spec.AddressOf(base+offset), len(runs)-1
		switch {
		case slices.ContainsFunc(claims, func(c claim) bool { return c.Contains(address) }):
		case last >= 0 && runs[last].Last.Next() == address && runs[last].Size() < count:
			runs[last].Last = address
		default:
			runs = append(runs, single(address))
		}
	}
	if len(runs) == 0 {
		return ""
	}
	after := max(0, slices.IndexFunc(runs, func(r spec.Range) bool { return near.Less(r.First) }))
	best := slices.MaxFunc(slices.Concat(runs[after:], runs[:after]), func(a, b spec.Range) int { return int(a.Size()) - int(b.Size()) })
	if best.Size() == 1 {
		return ", such as " + best.First.String()
	}
	return ", such as " + best.String()
}

// freePrefix finds a private range of at least size addresses that overlaps no claim.
func freePrefix(size uint64, taken []claim) (netip.Prefix, bool) {
	hostBits := bits.Len64(size - 1)
	step := max(uint64(1)<<hostBits, 1<<16)
	// The usual homes of cluster ranges come first; the start of 10/8 is often a LAN.
	for _, space := range []string{"10.244.0.0/14", "10.96.0.0/11", "10.128.0.0/9", "172.20.0.0/14", "10.0.0.0/8"} {
		addresses := spec.RangeOf(netip.MustParsePrefix(space))
		for offset := uint64(0); offset+step <= addresses.Size(); offset += step {
			candidate := netip.PrefixFrom(spec.AddressOf(spec.NumberOf(addresses.First)+uint32(offset)), 32-hostBits)
			if len(overlapping(spec.RangeOf(candidate), taken)) == 0 {
				return candidate, true
			}
		}
	}
	return netip.Prefix{}, false
}

// FreeRanges gives a pod and a service range that overlap nothing taken. They are the defaults where those are free.
func FreeRanges(taken []spec.Range) (pods, services netip.Prefix, ok bool) {
	var claims []claim
	for _, addresses := range taken {
		claims = append(claims, claim{Range: addresses})
	}
	pods, podsOK := freePrefix(1<<16, claims)
	if !podsOK {
		return pods, services, false
	}
	claims = append(claims, claim{Range: spec.RangeOf(pods)})
	if services = netip.MustParsePrefix("10.96.0.0/12"); len(overlapping(spec.RangeOf(services), claims)) == 0 {
		return pods, services, true
	}
	services, ok = freePrefix(1<<16, claims)
	return pods, services, ok
}
