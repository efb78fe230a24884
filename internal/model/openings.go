package model

import (
	"cmp"
	"fmt"
	"math/bits"
	"net/netip"
	"regexp"
	"slices"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Peer is a node of the live cluster that the file does not have.
type Peer struct {
	Address netip.Addr
	Role    spec.Role
}

// Opening is traffic that a node must let in.
type Opening struct {
	// From and To are not valid for any address.
	From, To netip.Prefix
	// Protocol is tcp or udp, with the ports First to Last. It is VRRP or IPIP with none, or empty for all traffic.
	Protocol    string
	First, Last uint16
}

// The protocols that have no ports, by their numbers.
const (
	IPIP = "4"
	VRRP = "112"
)

// The ports of the probes. ScratchPort takes their datagrams, and DiscardPort refuses their connections.
const (
	ScratchPort = 32767
	DiscardPort = 9
)

const kubeletPort, bgpPort = 10250, 179

// usualPorts are those of the common pod networks, for a cluster that has its own: BGP, Cilium's health and Hubble, Typha, Weave, VXLAN, Geneve and WireGuard.
var usualPorts = map[string][]uint16{"tcp": {bgpPort, 4240, 4244, 5473, 6783}, "udp": {4789, 6081, 6783, 6784, 8472, 51820, 51871}}

func single(address netip.Addr) netip.Prefix { return netip.PrefixFrom(address, address.BitLen()) }

func ports(from netip.Prefix, protocol string, numbers ...uint16) (list []Opening) {
	for _, number := range numbers {
		list = append(list, Opening{From: from, Protocol: protocol, First: number, Last: number})
	}
	return list
}

// others are all nodes but one, with some peers.
func (c *Cluster) others(n Node, peers []Peer) []Node {
	others := slices.DeleteFunc(slices.Clone(c.Nodes), func(other Node) bool { return other.Name == n.Name })
	for _, peer := range peers {
		if !n.HasAddress(peer.Address) {
			others = append(others, Node{Host: spec.Host{Address: peer.Address, Role: peer.Role}})
		}
	}
	return others
}

// Openings are all that a node must let in, but for what it forwards to and from pods.
func (c *Cluster) Openings(n Node, peers []Peer) []Opening {
	pods := c.Network.PodCIDR
	// metrics-server and Prometheus are pods that ask each kubelet. The probes cross the pod network too.
	list := slices.Concat(ports(pods, "tcp", DiscardPort, kubeletPort), ports(pods, "udp", ScratchPort))
	if n.IsControlPlane() {
		list = append(list, ports(netip.Prefix{}, "tcp", uint16(c.APIPort()))...)
	}
	for _, other := range c.others(n, peers) {
		list = append(list, c.openingsFor(n, other)...)
	}
	// MetalLB only dials its routers, and Calico also answers them.
	for _, router := range c.Network.Calico.BGP.Peers {
		list = append(list, ports(single(router.Address), "tcp", bgpPort)...)
	}
	if c.Network.ProxyMode == spec.ProxyIPVS {
		list = append(list, c.serviceOpenings()...)
	}
	slices.SortFunc(list, func(a, b Opening) int {
		return cmp.Or(a.From.Compare(b.From), a.To.Compare(b.To), cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.First, b.First))
	})
	return slices.Compact(list)
}

// openingsFor are those for one other node.
func (c *Cluster) openingsFor(n, other Node) (list []Opening) {
	for _, from := range sourcesOf(other, n.Address) {
		// A pod on another node asks the kubelet from that node's address.
		list = slices.Concat(list, ports(from, "tcp", kubeletPort, host.SwarmPort), ports(from, "udp", ScratchPort))
		for _, port := range c.Ports {
			if port.On.Has(n) && port.From.Has(other) && (port.Protocol != "tcp" || int(port.Number) != c.APIPort()) {
				list = append(list, ports(from, port.Protocol, port.Number)...)
			}
		}
		if c.Network.CNI == spec.CNINone {
			list = slices.Concat(list, ports(from, "tcp", usualPorts["tcp"]...), ports(from, "udp", usualPorts["udp"]...))
		}
		if c.Network.CNI == spec.CNINone || slices.Contains(c.Modules, "ipip") {
			list = append(list, Opening{From: from, Protocol: IPIP})
		}
	}
	// With 'vip: none', the hosts may run a keepalived of the user's.
	if n.IsControlPlane() && other.IsControlPlane() && c.ControlPlane.VIP != spec.VIPKubeVIP {
		for _, from := range sourcesOf(other, c.ControlPlane.VIPAddress) {
			list = append(list, Opening{From: from, Protocol: VRRP})
		}
	}
	return list
}

// sourcesOf are the addresses from which a node may speak to one: its own, and the first that it has on that subnet.
func sourcesOf(n Node, to netip.Addr) []netip.Prefix {
	sources := slicesx.Map(n.Addresses(), single)
	if beside, shares := n.Facts.Segment(to); shares && !n.HasAddress(beside.Prefix.Addr()) {
		sources = append(sources, single(beside.Prefix.Addr()))
	}
	return sources
}

// serviceOpenings are for IPVS, which takes Services' traffic in where the other modes forward it.
// kube-proxy itself rejects what goes to those addresses and to no Service's port.
func (c *Cluster) serviceOpenings() []Opening {
	first, last := c.nodePorts()
	list := []Opening{
		{From: c.Network.PodCIDR, To: c.Network.ServiceCIDR}, {Protocol: "tcp", First: first, Last: last}, {Protocol: "udp", First: first, Last: last},
	}
	for _, pool := range c.LoadBalancer.Pools {
		for _, addresses := range pool.Addresses {
			for _, prefix := range prefixesOf(addresses) {
				list = append(list, Opening{To: prefix}, Opening{From: c.Network.PodCIDR, To: prefix})
			}
		}
	}
	return list
}

// nodePortFlag finds the flag as kubeadm and k3s have it, with its name before or after its value.
var nodePortFlag = regexp.MustCompile(`service-node-port-range\W+(?:value\W+)?(\d+-\d+)|(\d+-\d+)\W+name\W+service-node-port-range`)

func (c *Cluster) nodePorts() (first, last uint16) {
	patches, ports := c.Kubernetes.Patches, c.Inherited.NodePorts
	if match := nodePortFlag.FindStringSubmatch(string(patches.Kubeadm + patches.K3s)); match != nil {
		ports = match[1] + match[2]
	}
	if _, err := fmt.Sscanf(ports, "%d-%d", &first, &last); err == nil {
		return first, last
	}
	return 30000, 32767
}

// prefixesOf are the fewest that cover a range and no more.
func prefixesOf(addresses spec.Range) (list []netip.Prefix) {
	for at, end := uint64(spec.NumberOf(addresses.First)), uint64(spec.NumberOf(addresses.Last))+1; at < end; {
		size := min(bits.TrailingZeros64(at), bits.Len64(end-at)-1)
		list, at = append(list, netip.PrefixFrom(spec.AddressOf(uint32(at)), 32-size)), at+1<<size
	}
	return list
}

// ports joins the first and the last with a firewall's own sign.
func (o Opening) ports(sign string) string {
	if o.First == o.Last {
		return strconv.Itoa(int(o.First))
	}
	return fmt.Sprint(o.First, sign, o.Last)
}

// EtcdPeers are the other addresses at which a control-plane node may reach etcd, and its pods may not.
func (c *Cluster) EtcdPeers(n Node, peers []Peer) (addresses []string) {
	for _, other := range c.others(n, peers) {
		if n.IsControlPlane() && other.RunsEtcd() {
			addresses = append(addresses, other.Address.String())
		}
	}
	// k3s's etcd, or a patched one, may listen on every address.
	if vip := c.ControlPlane.VIPAddress; len(addresses) > 0 && vip.IsValid() {
		addresses = append(addresses, vip.String())
	}
	return addresses
}

// RoutesPods is true when pods' packets may come to a node outside a tunnel, from other sources than pods.
func (c *Cluster) RoutesPods() bool {
	_, tunnelled := c.Tunnel()
	return !tunnelled && !slices.Contains(c.Modules, "ipip") || len(c.Network.Calico.BGP.Peers) > 0
}
