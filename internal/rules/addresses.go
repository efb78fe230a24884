package rules

import (
	"fmt"
	"net/netip"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// claim is a run of addresses that the file gives to something.
type claim struct {
	spec.Range
	subject string
	// label completes "overlaps ..." or "contains ...".
	label string
}

func single(address netip.Addr) spec.Range { return spec.Range{First: address, Last: address} }

func (in Input) hostClaims() (claims []claim) {
	for i, host := range in.Hosts {
		if host.Address.IsValid() {
			claims = append(claims, claim{single(host.Address), HostSubject(i, "address"), fmt.Sprintf("%s (host %.63s)", host.Address, host.Name)})
		}
	}
	return claims
}

func (in Input) poolClaims() (claims []claim) {
	for i, pool := range in.LoadBalancer.Pools {
		for j, addresses := range pool.Addresses {
			if addresses.IsValid() {
				claims = append(claims, claim{addresses, fmt.Sprintf("loadBalancer.pools[%d].addresses[%d]", i, j), fmt.Sprintf("%s (pool %.63s)", addresses, pool.Name)})
			}
		}
	}
	return claims
}

// endpointClaims is the VIP or an outside balancer's address; a lone host's own address is claimed by the host.
func (in Input) endpointClaims() (claims []claim) {
	plane := in.ControlPlane
	if in.Has("controlPlane.vipAddress") && plane.VIPAddress.IsValid() && plane.VIPAddress != plane.Endpoint.Address() {
		claims = append(claims, claim{single(plane.VIPAddress), "controlPlane.vipAddress", plane.VIPAddress.String() + " (the VIP)"})
	}
	address := plane.Endpoint.Address()
	if address.IsValid() && (address == plane.VIPAddress || len(overlapping(single(address), in.hostClaims())) == 0) {
		claims = append(claims, claim{single(address), "controlPlane.endpoint", address.String() + " (the API's endpoint)"})
	}
	return claims
}

func (in Input) cidrClaims() (claims []claim) {
	if pods := in.Network.PodCIDR; pods.IsValid() {
		claims = append(claims, claim{spec.RangeOf(pods), "network.podCIDR", "the pod range " + pods.String()})
	}
	if services := in.Network.ServiceCIDR; services.IsValid() {
		claims = append(claims, claim{spec.RangeOf(services), "network.serviceCIDR", "the service range " + services.String()})
	}
	return claims
}

func overlapping(addresses spec.Range, claims []claim) (labels []string) {
	for _, other := range claims {
		if addresses.Overlaps(other.Range) {
			labels = append(labels, other.label)
		}
	}
	return labels
}

func vipConflict(in Input) (findings Findings) {
	for _, endpoint := range in.endpointClaims() {
		report := func(message string) {
			findings = append(findings, At(in.File, Error, "vip-conflict", endpoint.subject, message,
				"Use an address that is no host's and in no pool"+in.suggestAddresses(endpoint.First, 1)+"."))
		}
		if hosts := overlapping(endpoint.Range, in.hostClaims()); len(hosts) > 0 {
			report(fmt.Sprintf("The VIP is %s. Two machines would answer for it.", hosts[0]))
		}
		if pools := overlapping(endpoint.Range, in.poolClaims()); len(pools) > 0 {
			report(fmt.Sprintf("The API's address %s lies in %s. A Service could take it over.", endpoint.First, pools[0]))
		}
	}
	return findings
}

func poolOverlapsHost(in Input) (findings Findings) {
	hostClaims := in.hostClaims()
	for _, pool := range in.poolClaims() {
		if hosts := overlapping(pool.Range, hostClaims); len(hosts) > 0 {
			findings = append(findings, At(in.File, Error, "pool-overlaps-host", pool.subject,
				fmt.Sprintf("The pool contains %s. A Service could take it over.", some(hosts, 3)),
				"Use addresses that no host has"+in.suggestAddresses(pool.First, pool.Size())+"."))
		}
	}
	return findings
}

func poolOverlapsPool(in Input) (findings Findings) {
	pools := in.poolClaims()
	for i, pool := range pools {
		if others := overlapping(pool.Range, pools[:i]); len(others) > 0 {
			findings = append(findings, At(in.File, Error, "pool-overlaps-pool", pool.subject,
				fmt.Sprintf("%s overlaps %s. MetalLB refuses pools that share an address.", pool.label, some(others, 3)),
				"Use addresses that are in no other range"+in.suggestAddresses(pool.First, pool.Size())+"."))
		}
	}
	return findings
}

func cidrOverlap(in Input) (findings Findings) {
	cidrs, others := in.cidrClaims(), in.lanClaims()
	taken := append(in.lanClaims(), cidrs...)
	for i, cidr := range cidrs {
		clashes := append(overlapping(cidr.Range, cidrs[:i]), overlapping(cidr.Range, others)...)
		if len(clashes) == 0 {
			continue
		}
		fix := "Set " + cidr.subject + " to a range that nothing else uses"
		if free, ok := freePrefix(min(cidr.Size(), 1<<20), taken); ok {
			fix += ", such as " + free.String()
			// Both fixes must work together.
			taken = append(taken, claim{Range: spec.RangeOf(free)})
		}
		findings = append(findings, At(in.File, Error, "cidr-overlap", cidr.subject,
			fmt.Sprintf("Traffic would go astray: %s overlaps %s.", cidr.label, some(clashes, 3)), fix+"."))
	}
	return findings
}

func podCIDRTooSmall(in Input) Findings {
	const blockBits, blockSize = 24, 256
	pods := in.Network.PodCIDR
	if !pods.IsValid() {
		return nil
	}
	blocks := spec.RangeOf(pods).Size() / blockSize
	if blocks >= uint64(len(in.Hosts)) {
		return nil
	}
	fix := "Use a larger range"
	if free, ok := freePrefix(max(1<<16, blockSize*uint64(len(in.Hosts))), append(in.lanClaims(), in.cidrClaims()[1:]...)); ok {
		fix += ", such as " + free.String()
	}
	return Findings{At(in.File, Error, "pod-cidr-too-small", "network.podCIDR",
		fmt.Sprintf("Each node takes a /%d of the pod range. %s has room for %d, and the file lists %d.", blockBits, pods, blocks, len(in.Hosts)), fix+".")}
}
