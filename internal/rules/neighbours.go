package rules

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// siteLayout adds what the hosts see around them, so that a suggestion avoids it.
func (s Site) siteLayout() layout {
	l, known := s.layout(), map[spec.Range]bool{}
	add := func(addresses spec.Range, format string, args ...any) {
		if !known[addresses] {
			known[addresses], l.around = true, append(l.around, claim{Range: addresses, label: fmt.Sprintf(format, args...)})
		}
	}
	for _, n := range s.seen() {
		for _, route := range n.Facts.Routes {
			// A wide route, such as a VPN's 0.0.0.0/1, is a default one. A node's routes into the pod range are the pod network's.
			own := model.IsPodLink(route.Interface) || !n.Blank && l.pods.Contains(route.To.Addr()) && spec.RangeOf(route.To).Size() < l.pods.Size() &&
				(route.Gateway.IsValid() || route.Interface != n.Facts.LinkOf(n.Address).Name)
			if route.To.Bits() >= 8 && !own {
				add(spec.RangeOf(route.To), "%s (a route of %s on %s)", route.To, n.Name, route.Interface)
			}
		}
		for _, file := range slices.Sorted(maps.Keys(n.Facts.Resolvers)) {
			for _, server := range n.Facts.Resolvers[file] {
				// A node may use the cluster's own DNS.
				if server.Is4() && !server.IsLoopback() && (n.Blank || !l.services.Contains(server)) {
					add(single(server), "%s (a name server of %s)", server, n.Name)
				}
			}
		}
	}
	return l
}

// cidrOverlapsNetwork leaves to the rule on addresses a range that holds the hosts themselves.
func cidrOverlapsNetwork(s Site) Findings {
	l := s.siteLayout()
	if plain := s.layout(); len(plain.cidrOverlap(plain.lan())) > 0 {
		return nil
	}
	return l.cidrOverlap(l.around)
}

// strangers are the hardware addresses that answer for an address and are no node's.
func (s Site) strangers() func(netip.Addr) []string {
	own := map[string]bool{}
	for _, n := range s.Cluster.Nodes {
		for _, link := range n.Facts.Links {
			own[link.MAC] = true
		}
		for _, mac := range s.Traffic.Answers[n.Address] {
			own[mac] = true
		}
	}
	for _, address := range s.Cluster.Unlisted {
		for _, mac := range s.Traffic.Answers[address] {
			own[mac] = true
		}
	}
	return func(address netip.Addr) []string {
		return slices.DeleteFunc(slices.Clone(s.Traffic.Answers[address]), func(mac string) bool { return own[mac] })
	}
}

// taken is the layout with every address that answered or is a gateway counted as a host.
func (s Site) taken() layout {
	l := s.layout()
	for address := range s.Traffic.Answers {
		l.hosts = append(l.hosts, claim{Range: single(address)})
	}
	for _, n := range s.seen() {
		if gateway := n.Facts.DefaultRoute().Gateway; gateway.IsValid() {
			l.hosts = append(l.hosts, claim{Range: single(gateway)})
		}
	}
	return l
}

func (s Site) vipHolders() (holders []model.Node) {
	for _, n := range s.seen() {
		if _, holds := n.Facts.Address(s.Cluster.ControlPlane.VIPAddress); holds {
			holders = append(holders, n)
		}
	}
	return holders
}

func vipAnswered(s Site) Findings {
	vip := s.Cluster.ControlPlane.VIPAddress
	if !vip.IsValid() {
		return nil
	}
	report := func(fix, format string, args ...any) Findings {
		return Findings{At(s.File, Error, "vip-conflict", "controlPlane.endpoint", fmt.Sprintf(format, args...), fix)}
	}
	fix := "Take the address off that machine, or for a new cluster use a free one" + s.taken().suggestAddresses(vip, 1) + "."
	if macs := s.strangers()(vip); len(macs) > 0 {
		return report(fix, "Another machine (%s) answers ARP for the VIP %s.", some(macs, 3), vip)
	}
	var names []string
	for _, n := range s.vipHolders() {
		// What is left on a host that was reset goes when it joins again.
		if !n.Joined && !n.Blank && n.IsControlPlane() {
			continue
		}
		if names = append(names, n.Name); n.Blank || !n.IsControlPlane() {
			return report(fix, "%s has the VIP %s as an address of its own.", n.Name, vip)
		}
	}
	if len(names) > 1 && !s.Applying {
		return report("Let VRRP (IP protocol 112) pass between the control-plane hosts, and remove the address where it was set by hand.",
			"%s all hold the VIP %s at once.", some(names, 5), vip)
	}
	return nil
}

func poolAddresses(s Site) (findings Findings) {
	nodes, strangers := s.seen(), s.strangers()
	if len(nodes) == 0 {
		return nil
	}
	var used []claim
	for _, address := range slices.SortedFunc(maps.Keys(s.Traffic.Answers), netip.Addr.Compare) {
		if macs := strangers(address); len(macs) > 0 && address != s.Cluster.ControlPlane.VIPAddress {
			used = append(used, claim{Range: single(address), label: fmt.Sprintf("%s (another machine, %s)", address, macs[0])})
		}
	}
	for _, n := range nodes {
		if gateway := n.Facts.DefaultRoute().Gateway; gateway.IsValid() {
			used = append(slices.DeleteFunc(used, func(c claim) bool { return c.First == gateway }),
				claim{Range: single(gateway), label: gateway.String() + " (the gateway)"})
		}
	}
	for _, pool := range s.layout().pools {
		onSegment := func(n model.Node) bool {
			first, ok := n.Facts.Segment(pool.First)
			return ok && first.Prefix.Contains(pool.Last)
		}
		// A node that was not seen may be on the segment.
		if pool.layer2 && len(nodes) == len(s.Cluster.Nodes) && !slices.ContainsFunc(nodes, onSegment) {
			findings = append(findings, pool.finding(Error, "pool-off-subnet", fmt.Sprintf("No node is on the segment of %s, "+
				"so nobody hears its announcements. %s has %s.", pool.label, nodes[0].Name, ownAddresses(nodes[0])),
				"Use addresses of the nodes' subnet"+s.taken().suggestAddresses(nodes[0].Address, pool.Size())+"."))
		} else if labels := overlapping(pool.Range, used); len(labels) > 0 {
			findings = append(findings, pool.finding(Error, "pool-address-in-use",
				fmt.Sprintf("The pool contains %s. A Service could take it over.", some(labels, 3)),
				"Use addresses that are free and outside the DHCP range"+s.taken().suggestAddresses(pool.First, pool.Size())+"."))
		}
	}
	return findings
}

// clonedIdentity also finds one machine with two entries, which has the same addresses too.
func clonedIdentity(s Site) (findings Findings) {
	first := map[[2]string]model.Node{}
	for _, n := range s.seen() {
		if n.Facts.Sight != facts.OverSSH {
			continue
		}
		reported := false
		for _, id := range []struct{ what, value, fix, command string }{
			{"machine ID", n.Facts.MachineID, "Give it a new one, then reboot it.", "rm -f /etc/machine-id /var/lib/dbus/machine-id; systemd-machine-id-setup"},
			{"product UUID", n.Facts.ProductUUID, "Give it a new one in the hypervisor.", ""},
			{"MAC address", n.Facts.LinkOf(n.Address).MAC, "Give it a new one in the hypervisor.", ""},
		} {
			earlier, shared := first[[2]string{id.what, id.value}]
			switch {
			case id.value == "" || reported:
			case !shared:
				first[[2]string{id.what, id.value}] = n
			case slices.Equal(earlier.Facts.Addresses, n.Facts.Addresses):
				reported, findings = true, append(findings, s.onHost([]string{n.Name}, Error, "duplicate-host",
					fmt.Sprintf("%s and %s are one machine.", earlier.Name, n.Name), "Give each machine one entry."))
			default:
				finding := s.onHost([]string{n.Name}, Error, "cloned-identity",
					fmt.Sprintf("%s has the %s of %s. It is a clone, and the two would be mistaken for each other.", n.Name, id.what, earlier.Name), id.fix)
				finding.Command = id.command
				reported, findings = true, append(findings, finding)
			}
		}
	}
	return findings
}
