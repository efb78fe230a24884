package rules

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/slipway-k8s/slipway/internal/spec"
)

func duplicateHost(in Input) (findings Findings) {
	names, addresses, logins := map[string]int{}, map[netip.Addr]int{}, map[spec.SSH]int{}
	report := func(index int, field, what string, first int) {
		findings = append(findings, At(in.File, Error, "duplicate-host", HostSubject(index, field),
			fmt.Sprintf("%s is also that of the host on line %d.", what, in.Line(HostSubject(first, field))),
			"Give each machine one entry, with a name and an address of its own."))
	}
	for i, host := range in.Hosts {
		if first, taken := names[host.Name]; taken && host.Name != "" {
			report(i, "name", fmt.Sprintf("The name %.63q", host.Name), first)
		}
		if first, taken := addresses[host.Address]; taken && host.Address.IsValid() {
			report(i, "address", "The address "+host.Address.String(), first)
		}
		login := spec.SSH{Address: host.SSH.Address, Port: host.SSH.Port}
		if first, taken := logins[login]; taken && login.Address != "" {
			report(i, "ssh.address", fmt.Sprintf("The SSH address and port of %.63q", host.Name), first)
		}
		names[host.Name], addresses[host.Address], logins[login] = i, i, i
	}
	return findings
}

// rolesKnown is false while a role is missing or mistyped; counting hosts would then mislead.
func (in Input) rolesKnown() bool {
	return in.Hosts != nil && !slices.ContainsFunc(in.Hosts, func(h spec.Host) bool { return h.Role == "" })
}

func noControlPlane(in Input) Findings {
	if !in.rolesKnown() || slices.ContainsFunc(in.ControlPlanes(), func(h spec.Host) bool { return h.OS == spec.Linux }) {
		return nil
	}
	return Findings{At(in.File, Error, "no-control-plane", "hosts", "No Linux host has the role control-plane.",
		"Give one, three or five Linux hosts 'role: control-plane'.")}
}

func evenControlPlane(in Input) Findings {
	if !in.rolesKnown() {
		return nil
	}
	return evenMembers(placeIn(in.File, "hosts"), len(in.ControlPlanes()))
}

func evenMembers(at place, count int) Findings {
	if count == 0 || count%2 == 1 {
		return nil
	}
	return Findings{at.finding(Warning, "even-control-plane",
		fmt.Sprintf("With %d control-plane hosts etcd needs %d of them up, so it survives no more failures than with %d.", count, count/2+1, count-1),
		fmt.Sprintf("Use %d or %d control-plane hosts.", count-1, count+1))}
}

func endpointRequired(in Input) Findings {
	const subject = "controlPlane.endpoint"
	plane, members := in.ControlPlane, in.ControlPlanes()
	if len(members) == 0 || in.Has(subject) && plane.Endpoint.Host == "" {
		return nil
	}
	fix := "Set controlPlane.endpoint to an unused address on the hosts' network" + in.layout().suggestAddresses(members[0].Address, 1) +
		", or to the name of your own balancer."
	isMember := slices.ContainsFunc(members, func(h spec.Host) bool { return h.Address.IsValid() && h.Address == plane.Endpoint.Address() })
	switch {
	case len(members) > 1 && plane.Endpoint.Host == "":
		return Findings{At(in.File, Error, "endpoint-required", subject,
			fmt.Sprintf("The %d control-plane hosts have no endpoint that outlives any one of them.", len(members)), fix)}
	case len(members) > 1 && isMember && plane.VIP == spec.VIPNone:
		// Kubespray's clusters are so, with a proxy on each node.
		return Findings{At(in.File, map[bool]Severity{false: Error, true: Warning}[in.Adopt], "endpoint-required", subject,
			fmt.Sprintf("The endpoint %s is one control-plane host's own address, and would fail with it.", plane.Endpoint.Host), fix)}
	case plane.VIP != spec.VIPNone && !plane.VIPAddress.IsValid() && !in.Has("controlPlane.vipAddress"):
		return Findings{At(in.File, Error, "endpoint-required", "controlPlane.vip",
			fmt.Sprintf("%s needs an address to hold, and the endpoint is a name.", plane.VIP),
			"Set controlPlane.vipAddress to the address that the name resolves to.")}
	}
	return nil
}

func bgpPeerTwice(in Input) (findings Findings) {
	if in.Network.CNI != spec.CNICalico {
		return nil
	}
	calico := map[netip.Addr]bool{}
	for _, peer := range in.Network.Calico.BGP.Peers {
		calico[peer.Address] = peer.Address.IsValid()
	}
	for i, peer := range in.LoadBalancer.BGP.Peers {
		if calico[peer.Address] {
			findings = append(findings, At(in.File, Error, "bgp-peer-twice", fmt.Sprintf("loadBalancer.bgp.peers[%d].address", i),
				fmt.Sprintf("Calico and MetalLB would both peer with %s from each node's address, and a router keeps one session for an address.",
					peer.Address),
				"Keep the router in only one of network.calico.bgp.peers and loadBalancer.bgp.peers."))
		}
	}
	return findings
}

func proxyExceptions(in Input) Findings {
	if !in.HasProxy() || len(in.Problems) > 0 {
		return nil
	}
	missing := in.MissingProxyExceptions()
	if len(missing) == 0 {
		return nil
	}
	return Findings{At(in.File, Info, "proxy-exceptions", "proxy.noProxy",
		fmt.Sprintf("The cluster's own traffic must go round the proxy, so apply adds %s to the exceptions.", some(missing, 8)), "")}
}
