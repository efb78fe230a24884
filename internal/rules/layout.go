package rules

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// claim is a run of addresses that is given to something.
type claim struct {
	spec.Range
	place
	// label completes "overlaps ..." or "contains ...".
	label string
	// layer2 is true for a pool that is announced by ARP, and vip for an endpoint that moves between hosts.
	layer2, vip bool
}

func single(address netip.Addr) spec.Range { return spec.Range{First: address, Last: address} }

// layout is how one cluster uses addresses, whether a file, manifests or the API say so.
type layout struct {
	hosts, endpoints, pools []claim
	// pods and services are not valid where they are unknown.
	pods, services claim
	// nodes each take a block of the pod range with blockBits of mask.
	nodes, blockBits int
	// around is what the hosts' networks use: routes and name servers.
	around []claim
}

func (l layout) cidrs() []claim {
	return slices.DeleteFunc([]claim{l.pods, l.services}, func(c claim) bool { return !c.IsValid() })
}

func (l layout) lan() []claim { return slices.Concat(l.hosts, l.endpoints, l.pools, l.around) }

func rangeClaim(prefix netip.Prefix, at place, name string) claim {
	if !prefix.IsValid() {
		return claim{}
	}
	return claim{Range: spec.RangeOf(prefix), place: at, label: fmt.Sprintf("the %s range %s", name, prefix)}
}

func hostClaim(name string, address netip.Addr, at place) claim {
	return claim{Range: single(address), place: at, label: fmt.Sprintf("%s (host %.63s)", address, name)}
}

// addEndpoint leaves a lone host's own address to the host.
func (l *layout) addEndpoint(address netip.Addr, at place, vip bool) {
	if address.IsValid() && (vip || len(overlapping(single(address), l.hosts)) == 0) {
		l.endpoints = append(l.endpoints, claim{Range: single(address), place: at, label: address.String() + " (the API's endpoint)", vip: vip})
	}
}

func (in Input) layout() layout {
	l := layout{blockBits: 24, pools: in.objectPools()}
	if in.Live != nil || in.Path == "" {
		l.addObjects(in)
	} else {
		l.addFile(in.File)
	}
	return l
}

func (l *layout) addFile(file *spec.File) {
	l.nodes = len(file.Hosts)
	for i, host := range file.Hosts {
		if host.Address.IsValid() {
			l.hosts = append(l.hosts, hostClaim(host.Name, host.Address, placeIn(file, HostSubject(i, "address"))))
		}
	}
	plane := file.ControlPlane
	if file.Has("controlPlane.vipAddress") && plane.VIPAddress != plane.Endpoint.Address() {
		l.addEndpoint(plane.VIPAddress, placeIn(file, "controlPlane.vipAddress"), true)
	}
	l.addEndpoint(plane.Endpoint.Address(), placeIn(file, "controlPlane.endpoint"), plane.Endpoint.Address() == plane.VIPAddress)
	var pools []claim
	for i, pool := range file.LoadBalancer.Pools {
		for j, addresses := range pool.Addresses {
			if addresses.IsValid() {
				at := placeIn(file, fmt.Sprintf("loadBalancer.pools[%d].addresses[%d]", i, j))
				pools = append(pools, claim{Range: addresses, place: at, label: poolLabel(addresses, pool.Name), layer2: pool.Announce != spec.AnnounceBGP})
			}
		}
	}
	l.pools = append(pools, l.pools...)
	l.pods, l.services = rangeClaim(file.Network.PodCIDR, placeIn(file, "network.podCIDR"), "pod"),
		rangeClaim(file.Network.ServiceCIDR, placeIn(file, "network.serviceCIDR"), "service")
}

func (l *layout) addObjects(in Input) {
	for _, object := range in.Objects {
		if node, ok := object.Typed.(*corev1.Node); ok {
			if address, err := netip.ParseAddr(kube.NodeAddress(node)); err == nil && address.Is4() {
				l.hosts = append(l.hosts, hostClaim(node.Name, address, placeOf(object)))
			}
		}
	}
	if in.Live == nil {
		return
	}
	l.addEndpoint(in.Live.Endpoint.Address(), place{subject: "the API's endpoint"}, false)
	l.pods, l.services = rangeClaim(in.Live.PodCIDR, place{subject: "the pod range"}, "pod"),
		rangeClaim(in.Live.ServiceCIDR, place{subject: "the service range"}, "service")
	// Some pod networks hand out addresses in their own way.
	if nodes := in.Live.Nodes(); slices.ContainsFunc(nodes, func(n *corev1.Node) bool { return n.Spec.PodCIDR != "" }) {
		l.nodes, l.blockBits = len(nodes), in.Live.NodeBits
	}
}

// Layer2Pools are the ranges that are announced by ARP.
func (in Input) Layer2Pools() (ranges []spec.Range) {
	for _, pool := range in.layout().pools {
		if pool.layer2 {
			ranges = append(ranges, pool.Range)
		}
	}
	return ranges
}

func overlapping(addresses spec.Range, claims []claim) (labels []string) {
	for _, other := range claims {
		if addresses.Overlaps(other.Range) {
			labels = append(labels, other.label)
		}
	}
	return labels
}
