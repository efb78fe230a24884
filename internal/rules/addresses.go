package rules

import (
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/spec"
)

func addressRules(in Input) (findings Findings) {
	for _, l := range in.withClusterAPI(in.layout()) {
		findings = slices.Concat(findings, l.vipConflict(), l.poolOverlapsHost(), l.poolOverlapsPool(), l.cidrOverlap(l.lan()), l.podCIDRTooSmall())
	}
	return findings
}

func (l layout) vipConflict() (findings Findings) {
	for _, endpoint := range l.endpoints {
		report := func(message string) {
			findings = append(findings, endpoint.finding(Error, "vip-conflict", message,
				"Use an address that is no host's and in no pool"+l.suggestAddresses(endpoint.First, 1)+"."))
		}
		if hosts := overlapping(endpoint.Range, l.hosts); len(hosts) > 0 {
			report(fmt.Sprintf("The VIP is %s. Two machines would answer for it.", hosts[0]))
		}
		if pools := overlapping(endpoint.Range, l.pools); len(pools) > 0 {
			report(fmt.Sprintf("The API's address %s lies in %s. A Service could take it over.", endpoint.First, pools[0]))
		}
	}
	return findings
}

func (l layout) poolOverlapsHost() (findings Findings) {
	for _, pool := range l.pools {
		if hosts := overlapping(pool.Range, l.hosts); len(hosts) > 0 {
			findings = append(findings, pool.finding(Error, "pool-overlaps-host",
				fmt.Sprintf("The pool contains %s. A Service could take it over.", some(hosts, 3)),
				"Use addresses that no host has"+l.suggestAddresses(pool.First, pool.Size())+"."))
		}
	}
	return findings
}

func (l layout) poolOverlapsPool() (findings Findings) {
	for i, pool := range l.pools {
		if others := overlapping(pool.Range, l.pools[:i]); len(others) > 0 {
			findings = append(findings, pool.finding(Error, "pool-overlaps-pool",
				fmt.Sprintf("%s overlaps %s. MetalLB refuses pools that share an address.", pool.label, some(others, 3)),
				"Use addresses that are in no other range"+l.suggestAddresses(pool.First, pool.Size())+"."))
		}
	}
	return findings
}

// cidrOverlap judges the cluster's ranges against some claims, and against each other.
func (l layout) cidrOverlap(others []claim) (findings Findings) {
	cidrs := l.cidrs()
	taken := append(l.lan(), cidrs...)
	for i, cidr := range cidrs {
		clashes := append(overlapping(cidr.Range, cidrs[:i]), overlapping(cidr.Range, others)...)
		if len(clashes) == 0 {
			continue
		}
		fix := "Set " + cidr.subject + " to a range that nothing else uses"
		if cidr.file == "" {
			fix = "A live cluster cannot change its ranges. Move what overlaps, or build the cluster again with a free range"
		}
		if free, ok := freePrefix(min(cidr.Size(), 1<<20), taken); ok {
			fix += ", such as " + free.String()
			// Both fixes must work together.
			taken = append(taken, claim{Range: spec.RangeOf(free)})
		}
		findings = append(findings, cidr.finding(Error, "cidr-overlap",
			fmt.Sprintf("Traffic would go astray: %s overlaps %s.", cidr.label, some(clashes, 3)), fix+"."))
	}
	return findings
}

func (l layout) podCIDRTooSmall() Findings {
	if !l.pods.IsValid() {
		return nil
	}
	blockSize := uint64(1) << (32 - l.blockBits)
	blocks := l.pods.Size() / blockSize
	if blocks >= uint64(l.nodes) {
		return nil
	}
	fix := "Use a larger range"
	if free, ok := freePrefix(max(1<<16, blockSize*uint64(l.nodes)), append(l.lan(), l.services)); ok {
		fix += ", such as " + free.String()
	}
	return Findings{l.pods.finding(Error, "pod-cidr-too-small",
		fmt.Sprintf("Each node takes a /%d of %s. That has room for %d, and there are %d.", l.blockBits, l.pods.label, blocks, l.nodes), fix+".")}
}
