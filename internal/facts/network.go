package facts

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/host"
)

type ipLink struct {
	Ifname, Address string
	MTU             int
	Linkinfo        struct {
		Kind string          `json:"info_kind"`
		Data json.RawMessage `json:"info_data"`
	}
	Addresses []struct {
		Local     netip.Addr
		Prefixlen int
		Scope     string
		Dynamic   bool
	} `json:"addr_info"`
}

type ipRoute struct {
	Dst, Dev string
	Gateway  netip.Addr
}

var (
	listenerLine = regexp.MustCompile(`(?m)^(tcp|udp) +\S+ +\d+ +\d+ +(\S+):(\d+) +\S+ *(?:users:\(\("([^"]*)",pid=(\d+))?`)
	resolverLine = regexp.MustCompile(`(?m)^(.*):nameserver\s+(\S+)`)
)

func networkOf(answers host.Answers) (Network, error) {
	network := Network{SplitIPTables: answers[host.AskIPTables] == "legacy\nnft\n", Unmanaged: answers[host.AskUnmanaged],
		Resolvers: resolversOf(answers[host.AskResolvers])}
	var links []ipLink
	var routes []ipRoute
	if err := errors.Join(json.Unmarshal([]byte(answers[host.AskLinks]), &links), json.Unmarshal([]byte(answers[host.AskRoutes]), &routes)); err != nil {
		return network, fmt.Errorf("read the output of 'ip -json': %w", err)
	}
	for _, link := range links {
		network.addLink(link)
	}
	for _, route := range routes {
		network.addRoute(route)
	}
	for _, match := range listenerLine.FindAllStringSubmatch(answers[host.AskListeners], -1) {
		port, _ := strconv.ParseUint(match[3], 10, 16) // the pattern admits only digits
		listener := Listener{Protocol: match[1], Port: uint16(port)}
		if address, err := netip.ParseAddr(strings.Trim(match[2], "[]")); err == nil && !address.IsUnspecified() {
			listener.Address = address.Unmap()
		}
		if match[4] != "" {
			listener.Process = fmt.Sprintf("%s (process %s)", match[4], match[5])
		}
		network.Listeners = append(network.Listeners, listener)
	}
	network.Firewall = FirewallOf(answers[host.AskFirewall])
	return network, nil
}

func resolversOf(text string) map[string][]netip.Addr {
	files := map[string][]netip.Addr{}
	for _, match := range resolverLine.FindAllStringSubmatch(text, -1) {
		if address, err := netip.ParseAddr(match[2]); err == nil {
			files[match[1]] = append(files[match[1]], address)
		}
	}
	return files
}

func (n *Network) addLink(link ipLink) {
	var tunnel struct{ ID, Port int }
	if link.Linkinfo.Kind == "vxlan" {
		_ = json.Unmarshal(link.Linkinfo.Data, &tunnel) // without them it counts as no tunnel
	}
	n.Links = append(n.Links, Link{link.Ifname, link.Address, link.Linkinfo.Kind, link.MTU, tunnel.ID, tunnel.Port})
	for _, address := range link.Addresses {
		// In IPVS mode every Service's address is on that link, and none is the host's own.
		if address.Local.Is4() && address.Scope == "global" && link.Ifname != "kube-ipvs0" {
			n.Addresses = append(n.Addresses, Address{link.Ifname, netip.PrefixFrom(address.Local, address.Prefixlen), address.Dynamic})
		}
	}
}

func (n *Network) addRoute(route ipRoute) {
	address, bits, _ := strings.Cut(strings.Replace(route.Dst, "default", "0.0.0.0/0", 1), "/")
	if to, err := netip.ParsePrefix(address + "/" + cmp.Or(bits, "32")); err == nil {
		n.Routes = append(n.Routes, Route{to, route.Gateway, route.Dev})
	}
}

// The files that a kubelet may take its name servers from.
const (
	SystemResolvConf = "/etc/resolv.conf"
	resolvedPeers    = "/run/systemd/resolve/resolv.conf"
	// OwnResolvConf is written by Slipway, where the host has no file without a loopback resolver.
	OwnResolvConf = "/etc/kubernetes/resolv.conf"
)

// Loopback is the first resolver of a file that a pod could not reach. It is not valid when there is none.
func (n Network) Loopback(file string) netip.Addr {
	address, _ := find(n.Resolvers[file], netip.Addr.IsLoopback)
	return address
}

// ResolvConf is the file from which pods should get their name servers.
func (n Network) ResolvConf() string {
	file := SystemResolvConf
	if len(n.Resolvers[resolvedPeers]) > 0 {
		file = resolvedPeers
	}
	if n.Loopback(file).IsValid() {
		return OwnResolvConf
	}
	return file
}

// Upstream is the name servers that the host knows beyond its own, else its gateway.
func (n Network) Upstream() (servers []netip.Addr) {
	for file, listed := range n.Resolvers {
		if file != OwnResolvConf {
			servers = append(servers, listed...)
		}
	}
	servers = slices.Compact(slices.SortedFunc(slices.Values(slices.DeleteFunc(servers, netip.Addr.IsLoopback)), netip.Addr.Compare))
	if gateway := n.DefaultRoute().Gateway; len(servers) == 0 && gateway.IsValid() {
		return []netip.Addr{gateway}
	}
	// Resolvers read no more than three.
	return servers[:min(len(servers), 3)]
}

// HasSession reports whether the answer to host.AskBGP has a connection with a router.
func HasSession(answer string, router netip.Addr) bool {
	return slices.ContainsFunc(strings.Fields(answer), func(field string) bool { return strings.HasPrefix(field, router.String()+":") })
}
