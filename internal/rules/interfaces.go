package rules

import (
	"fmt"
	"strings"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
)

func ownAddresses(n model.Node) string {
	var list []string
	for _, own := range n.Facts.Addresses {
		list = append(list, fmt.Sprintf("%s on %s", own.Prefix, own.Interface))
	}
	return some(list, 6)
}

func addressNotOnHost(_ Site, n model.Node) verdict {
	if _, ok := n.Facts.Address(n.Address); ok {
		return verdict{}
	}
	return fault("Use one of those as address. The address that you log in at belongs in ssh.address.", "no interface has the address %s. It has %s",
		n.Address, ownAddresses(n))
}

func addressFromDHCP(_ Site, n model.Node) verdict {
	if own, _ := n.Facts.Address(n.Address); !own.Leased || !n.IsControlPlane() {
		return verdict{}
	}
	return fault("Make it static, or reserve it in the DHCP server and waive this rule.", "the address is leased, and etcd stops if it changes").mild()
}

func vipOffSubnet(s Site, n model.Node) verdict {
	address := s.Cluster.ControlPlane.VIPAddress
	if _, ok := n.Facts.Segment(address); ok || !address.IsValid() || !n.IsControlPlane() {
		return verdict{}
	}
	return fault("Use a free address of the subnet that all control-plane hosts share, or an outside balancer with 'vip: none'.",
		"no subnet holds the VIP %s. It has %s", address, ownAddresses(n))
}

func portInUse(s Site, n model.Node) verdict {
	var taken []string
	for _, port := range s.Cluster.Ports {
		if listener, ok := n.Facts.Listener(port.Protocol, port.Number); ok && n.Blank && port.On.Has(n) {
			holder := listener.Process
			if holder == "" {
				holder = "the kernel"
			}
			taken = append(taken, fmt.Sprintf("%s holds %s", holder, port))
		}
	}
	if len(taken) == 0 {
		return verdict{}
	}
	return fault("Stop that for good, or move it to another port.", "%s", some(taken, 4))
}

const iptablesFix = "Find what writes the legacy rules, and move them to nft. 'iptables-legacy-save' lists them."

func iptablesSplit(_ Site, n model.Node) verdict {
	if !n.Facts.SplitIPTables {
		return verdict{}
	}
	return fault(iptablesFix, "iptables has rules in both its legacy and its nft back end, and either can drop a packet").mild()
}

func networkManagerInterferes(_ Site, n model.Node) verdict {
	if !n.Facts.ManagedByNM || strings.Contains(n.Facts.Unmanaged, "flannel") || strings.Contains(n.Facts.Unmanaged, "cali") {
		return verdict{}
	}
	return fault("Tell it to leave them alone.", "NetworkManager may take over the pod network's interfaces").
		by(fmt.Sprintf(`printf '[keyfile]\n%s\n' >/etc/NetworkManager/conf.d/kubernetes.conf && systemctl reload NetworkManager`,
			model.UnmanagedDevices())).fixedByApply().mild()
}

const resolverFix = "Set the kubelet's resolvConf to a file with the real name servers, restart it, then restart CoreDNS."

func resolverLoop(_ Site, n model.Node) verdict {
	loop := n.Facts.Loopback(n.Facts.KubeletResolver())
	// A stub in /etc/resolv.conf is no fault while the kubelet is yet to be pointed at the file behind it.
	if !loop.IsValid() || !n.Joined && n.Facts.ResolvConf() != facts.OwnResolvConf {
		return verdict{}
	}
	return fault(resolverFix, "pods would take the name server %s from %s, so CoreDNS would forward to itself", loop, n.Facts.KubeletResolver()).fixedByApply()
}
