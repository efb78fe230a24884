package lab

import (
	"cmp"
	"fmt"
	"math/bits"
	"net/netip"
	"slices"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// Topology is the network and machines that a cluster file implies.
type Topology struct {
	Hosts []Host `json:"hosts"`
	// Gateways are the lab's own address in each subnet, with the subnet's mask.
	Gateways []netip.Prefix `json:"gateways"`
	// EndpointName is a DNS name that resolves to EndpointAddress in the lab.
	EndpointName    string     `json:"endpointName,omitempty"`
	EndpointAddress netip.Addr `json:"endpointAddress,omitzero"`
	// Balancer plays the outside balancer, for a file that counts on one.
	Balancer *Balancer `json:"balancer,omitempty"`
	// NameServers are the outside ones that the lab plays.
	NameServers []netip.AddrPort `json:"nameServers,omitempty"`
}

// Host is one twin.
type Host struct {
	Name    string     `json:"name"`
	Address netip.Addr `json:"address"`
	// User can log in and has passwordless sudo.
	User string `json:"user"`
}

// Balancer passes TCP connections on to the first back end that answers.
type Balancer struct {
	Listen   netip.AddrPort   `json:"listen"`
	Backends []netip.AddrPort `json:"backends"`
}

// maxHosts is far more than one machine can carry, and keeps a large file from trying.
const maxHosts = 64

func topologyOf(cluster *spec.Cluster) (Topology, error) {
	if len(cluster.Hosts) > maxHosts {
		return Topology{}, fmt.Errorf("the file lists %d hosts, and a lab holds at most %d; rehearse with fewer workers", len(cluster.Hosts), maxHosts)
	}
	var topology Topology
	var taken []spec.Range
	for _, host := range cluster.Hosts {
		if host.OS != spec.Linux {
			return Topology{}, fmt.Errorf("%s runs %s, and the lab has only Linux hosts; rehearse without it", host.Name, host.OS)
		}
		topology.Hosts = append(topology.Hosts, Host{host.Name, host.Address, cmp.Or(host.SSH.User, "root")})
		taken = append(taken, spec.Range{First: host.Address, Last: host.Address})
	}
	plane := cluster.ControlPlane
	endpoint := cmp.Or(plane.VIPAddress, plane.Endpoint.Address())
	if endpoint.IsValid() {
		taken = append(taken, spec.Range{First: endpoint, Last: endpoint})
	}
	for _, pool := range cluster.LoadBalancer.Pools {
		taken = append(taken, pool.Addresses...)
	}
	for _, subnet := range subnets(taken, cluster.Network) {
		gateway, ok := freeAddress(subnet, taken)
		if !ok {
			return Topology{}, fmt.Errorf("the file leaves no address in %s for the lab's gateway; make a pool smaller", subnet)
		}
		topology.Gateways = append(topology.Gateways, netip.PrefixFrom(gateway, subnet.Bits()))
	}
	topology.serveEndpoint(cluster, endpoint)
	topology.NameServers = outsideNameServers(cluster, taken)
	return topology, nil
}

func (t *Topology) serveEndpoint(cluster *spec.Cluster, address netip.Addr) {
	plane, members := cluster.ControlPlane, cluster.ControlPlanes()
	if !address.IsValid() && len(members) == 1 {
		address = members[0].Address
	}
	address = cmp.Or(address, t.Gateways[0].Addr())
	if !plane.Endpoint.Address().IsValid() {
		t.EndpointName, t.EndpointAddress = plane.Endpoint.Host, address
	}
	if plane.VIP == spec.VIPNone && !slices.ContainsFunc(t.Hosts, func(h Host) bool { return h.Address == address }) {
		t.Balancer = &Balancer{Listen: netip.AddrPortFrom(address, uint16(plane.Endpoint.Port))}
		for _, member := range members {
			t.Balancer.Backends = append(t.Balancer.Backends, netip.AddrPortFrom(member.Address, uint16(cluster.APIPort())))
		}
	}
}

// subnets guesses what the file does not say: one LAN if all addresses lie within a /16, else routed /24s.
func subnets(taken []spec.Range, network spec.Network) []netip.Prefix {
	whole := taken[0]
	for _, addresses := range taken {
		whole.First = slices.MinFunc([]netip.Addr{whole.First, addresses.First}, netip.Addr.Compare)
		whole.Last = slices.MaxFunc([]netip.Addr{whole.Last, addresses.Last}, netip.Addr.Compare)
	}
	if lan := covering(whole); lan.Bits() >= 16 && !lan.Overlaps(network.PodCIDR) && !lan.Overlaps(network.ServiceCIDR) {
		return []netip.Prefix{lan}
	}
	var list []netip.Prefix
	for _, addresses := range taken {
		subnet := covering(addresses)
		if !slices.ContainsFunc(list, func(p netip.Prefix) bool { return p.Overlaps(subnet) && p.Bits() <= subnet.Bits() }) {
			list = append(slices.DeleteFunc(list, subnet.Overlaps), subnet)
		}
	}
	return list
}

// covering is the smallest subnet, a /24 or larger, in which no address of the range is the network's or the broadcast one.
func covering(addresses spec.Range) netip.Prefix {
	common := bits.LeadingZeros32(spec.NumberOf(addresses.First.Prev()) ^ spec.NumberOf(addresses.Last.Next()))
	return netip.PrefixFrom(addresses.First, min(common, 24)).Masked()
}

func freeAddress(subnet netip.Prefix, taken []spec.Range) (netip.Addr, bool) {
	for address := subnet.Addr().Next(); subnet.Contains(address.Next()); {
		index := slices.IndexFunc(taken, func(r spec.Range) bool { return r.Contains(address) })
		if index < 0 {
			return address, true
		}
		address = taken[index].Last.Next()
	}
	return netip.Addr{}, false
}

func (t *Topology) gatewayOf(host Host) netip.Prefix {
	return t.Gateways[slices.IndexFunc(t.Gateways, func(g netip.Prefix) bool { return g.Contains(host.Address) })]
}

// hostsLine is the endpoint's line for /etc/hosts, if it has a name.
func (t *Topology) hostsLine() string {
	if t.EndpointName == "" {
		return ""
	}
	return fmt.Sprintf("%s %s\n", t.EndpointAddress, t.EndpointName)
}
