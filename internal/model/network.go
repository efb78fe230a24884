package model

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// Side is a set of nodes.
type Side int

// The sides. A port that is open to nobody only has to be free.
const (
	Nobody Side = iota
	ControlPlane
	Etcd
	Everyone
)

// Has reports whether a node is on the side.
func (s Side) Has(n Node) bool {
	return s == Everyone || s == ControlPlane && n.IsControlPlane() || s == Etcd && n.RunsEtcd()
}

// Port is one that a part of the cluster listens on.
type Port struct {
	// Protocol is tcp or udp.
	Protocol string
	Number   uint16
	// User is the part, for people.
	User     string
	On, From Side
	// Tunnel is true for the port that carries the pod network as VXLAN.
	Tunnel bool
}

// TCP is a port that is no tunnel.
func TCP(number int, user string, on, from Side) Port {
	return Port{Protocol: "tcp", Number: uint16(number), User: user, On: on, From: from}
}

func (p Port) String() string {
	return fmt.Sprintf("%s port %d (%s)", strings.ToUpper(p.Protocol), p.Number, p.User)
}

// Tunnel is the port that carries the pod network, if there is one.
func (c *Cluster) Tunnel() (Port, bool) {
	if index := slices.IndexFunc(c.Ports, func(p Port) bool { return p.Tunnel }); index >= 0 {
		return c.Ports[index], true
	}
	return Port{}, false
}

// Link is the name and MTU of the interface with the node's address. Both are zero if that was not seen.
func (n Node) Link() (name string, mtu int) {
	link := n.Facts.LinkOf(n.Address)
	return link.Name, link.MTU
}

// MTUs are the smallest and the largest among the nodes' links.
func (c *Cluster) MTUs() (smallest, largest int) {
	for _, n := range c.Nodes {
		if _, mtu := n.Link(); mtu > 0 {
			if largest = max(largest, mtu); smallest == 0 || mtu < smallest {
				smallest = mtu
			}
		}
	}
	return smallest, largest
}

// PeersOf is the nodes that a node is tested against: all others, or in a large cluster a few, so that the work grows linearly.
func PeersOf(index, count int) (peers []int) {
	const sampleAbove = 20
	for offset := 1; offset < count; offset++ {
		if count <= sampleAbove || offset == 1 || offset == count/2 || offset == count-1 {
			peers = append(peers, (index+offset)%count)
		}
	}
	return peers
}

func prefixed(prefix string, items []string) (list []string) {
	for _, item := range items {
		list = append(list, prefix+item)
	}
	return list
}

// ProxyGaps are the cluster's own destinations that a NO_PROXY list would send to the proxy.
func (c *Cluster) ProxyGaps(noProxy []string) []string {
	file := *c.Cluster
	file.Proxy = spec.Proxy{NoProxy: noProxy}
	return file.MissingProxyExceptions()
}

// PodLinks are the names that pod networks give their links, with * for any text.
var PodLinks = []string{"cni0", "flannel*", "cali*", "vxlan.calico", "cilium_*", "weave", "kube-ipvs0"}

// IsPodLink reports whether a link's name is among PodLinks.
func IsPodLink(name string) bool {
	return slices.ContainsFunc(PodLinks, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // the patterns are well formed
		return matches
	})
}

// UnmanagedDevices is the line that keeps NetworkManager off the pod network. The + adds to the user's own list.
func UnmanagedDevices() string {
	return "unmanaged-devices+=" + strings.Join(prefixed("interface-name:", PodLinks), ";")
}
