package rules

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
)

// describe gives pairs for people, and the hosts among them.
func describe(pairs []facts.Pair) (text string, hosts []string) {
	var list []string
	for _, pair := range pairs {
		list, hosts = append(list, fmt.Sprintf("from %s to %s", pair.From, pair.To)), append(hosts, pair.From, pair.To)
	}
	return some(distinct(list), 6), distinct(hosts)
}

func portBlocked(s Site) (findings Findings) {
	nodes := map[string]model.Node{}
	for _, n := range s.Cluster.Nodes {
		nodes[n.Name] = n
	}
	// firewall is the one that apply would open, or empty.
	type key struct{ port, firewall string }
	var blocked grouping[key, facts.Pair]
	for _, entry := range s.Traffic.Blocked {
		// The tunnel's port is tried through the pod network, so that says nothing where it is gone or is being set up anew.
		if tunnel, ok := s.Cluster.Tunnel(); ok && entry.Port == tunnel.String() &&
			(s.lacksPodNetwork() || s.hasLostNode(nodes[entry.From]) || s.hasLostNode(nodes[entry.To])) {
			continue
		}
		k := key{port: entry.Port}
		if to := nodes[entry.To]; s.Path != "" && to.Facts.Firewall.Name != "" && len(s.Cluster.FirewallGaps(to)) > 0 {
			k.firewall = to.Facts.Firewall.Name
		}
		blocked.add(k, entry.Pair)
	}
	slices.SortFunc(blocked.keys, func(a, b key) int { return slices.Compare([]string{a.port, a.firewall}, []string{b.port, b.firewall}) })
	for k, pairs := range blocked.all {
		text, hosts := describe(pairs)
		finding := s.onHost(hosts, Error, "port-blocked", fmt.Sprintf("%s is blocked %s.", k.port, text),
			"Open it in the firewalls on those hosts and between them. 'nft list ruleset' shows a host's own.")
		if k.firewall != "" {
			finding.Fix = "Open " + k.firewall + " to the other nodes."
			finding = s.fixedByApply(finding, nodes[pairs[0].To].Joined)
		}
		findings = append(findings, finding)
	}
	return findings
}

func mtuMismatch(s Site) (findings Findings) {
	var narrow grouping[[2]int, facts.Pair]
	for _, entry := range s.Traffic.Narrow {
		narrow.add([2]int{entry.Sent, entry.Passes}, entry.Pair)
	}
	slices.SortFunc(narrow.keys, func(a, b [2]int) int { return a[1] - b[1] })
	for sizes, pairs := range narrow.all {
		text, hosts := describe(pairs)
		finding := s.onHost(hosts, Error, "mtu-mismatch", fmt.Sprintf("Packets of %d bytes are lost %s, and those of %d pass.", sizes[0], text, sizes[1]),
			fmt.Sprintf("Raise the MTU of the switch, bridge or tunnel between them to %d, or set the hosts' links to %d.", sizes[0], sizes[1]))
		if sizes[0] == 0 {
			finding.Message, finding.Fix = fmt.Sprintf("Small packets pass between pods %s, and full-size ones are lost.", text),
				"Give every link between those nodes the same MTU."
		}
		findings = append(findings, finding)
	}
	if links := smallLinks(s); len(links) > 0 {
		// Pods see only the effect of a link that is too small.
		return append(links, slices.DeleteFunc(findings, func(Finding) bool { return len(s.Traffic.Narrow) > 0 && s.Traffic.Narrow[0].Sent == 0 })...)
	}
	return findings
}

// smallLinks finds links that cannot carry what the pod network sends. Before it runs, it can be fitted to them.
func smallLinks(s Site) (findings Findings) {
	needed := 0
	for _, n := range s.seen() {
		if address, link := n.Facts.Overlay(s.Cluster.Network.PodCIDR); address.IsValid() && link.Name != "cni0" && n.Joined {
			needed = max(needed, link.MTU+facts.VXLANOverhead)
		}
	}
	running := needed > 0
	if !running {
		_, needed = s.Cluster.MTUs()
	}
	type key struct {
		link string
		mtu  int
	}
	var small grouping[key, string]
	for _, n := range s.seen() {
		if link, mtu := n.Link(); mtu > 0 && mtu < needed {
			small.add(key{link, mtu}, n.Name)
		}
	}
	for k, hosts := range small.all {
		finding := s.onHost(hosts, Error, "mtu-mismatch",
			fmt.Sprintf("On %s, %s has an MTU of %d, and the pod network sends packets of %d bytes.", some(hosts, 6), k.link, k.mtu, needed),
			"Give the links one MTU, also in the host's network settings.").run("ip link set dev %s mtu %d", host.Quote(k.link), needed)
		if _, tunnelled := s.Cluster.Tunnel(); !running {
			finding.Message = fmt.Sprintf("On %s, %s has an MTU of %d, and other nodes have %d.", some(hosts, 6), k.link, k.mtu, needed)
			if finding.Severity = Warning; tunnelled {
				finding = s.fixedByApply(finding, false)
			}
		}
		findings = append(findings, finding)
	}
	return findings
}

func overlayBroken(s Site) Findings {
	if len(s.Traffic.Overlay) == 0 {
		return nil
	}
	text, hosts := describe(s.Traffic.Overlay)
	return Findings{s.onHost(hosts, Error, "overlay-broken", "TCP between pods does not pass "+text+".",
		"Check that no firewall drops the pod network's port (UDP 8472 or 4789 for VXLAN) or forwarded packets, "+
			"and restart the pod network's pod on those nodes. "+
			"If ping works between such pods, turn checksum offload off with 'ethtool -K DEVICE tx-checksum-ip-generic off' on the VXLAN device.")}
}

const dnsFix = "Read the logs of the CoreDNS pods in kube-system, their ConfigMap coredns, and the log of kube-proxy on those nodes."

func dnsBroken(s Site) Findings {
	if hosts := distinct(s.Traffic.NoDNS); len(hosts) > 0 && (s.Live == nil || len(dnsServersDown(s)) == 0) {
		return Findings{s.onHost(hosts, Error, "dns-broken", "The name kubernetes.default does not resolve on "+some(hosts, 6)+".", dnsFix)}
	}
	return nil
}

const clockFix = "Synchronise the clocks, with chrony or systemd-timesyncd. 'timedatectl' shows the state."

// clockSkew takes the median of all clocks for the right time, the observer's among them.
func clockSkew(s Site) (findings Findings) {
	clocks, observer := s.Traffic.Clocks, "the machine that runs Slipway"
	if len(clocks) == 0 && s.Live != nil {
		clocks, observer = s.Live.Clocks, "the API server"
	}
	const limit = 30 * time.Second
	offsets := slices.Sorted(slices.Values(append(slices.Collect(maps.Values(clocks)), 0)))
	// Of two in the middle, the one nearer to the observer's counts.
	median := slices.MinFunc(offsets[(len(offsets)-1)/2:len(offsets)/2+1], func(a, b time.Duration) int { return int(a.Abs() - b.Abs()) })
	say := func(name string, off time.Duration) string {
		if off < 0 {
			return fmt.Sprintf("The clock of %s is %s behind the others.", name, -off.Round(time.Second))
		}
		return fmt.Sprintf("The clock of %s is %s ahead of the others.", name, off.Round(time.Second))
	}
	if median.Abs() > limit {
		findings = append(findings, place{subject: observer}.finding(Error, "clock-skew", say(observer, -median), clockFix))
	}
	for _, name := range slices.Sorted(maps.Keys(clocks)) {
		if off := clocks[name] - median; off.Abs() > limit {
			findings = append(findings, s.onHost([]string{name}, Error, "clock-skew", say(name, off), clockFix).run("timedatectl set-ntp true"))
		}
	}
	return findings
}

const diskFix = "Put etcd's data folder on an SSD that nothing else keeps busy."

func slowDisk(s Site) (findings Findings) {
	for _, name := range slices.Sorted(maps.Keys(s.Traffic.Fsync)) {
		if took := s.Traffic.Fsync[name]; took > facts.FsyncLimit {
			findings = append(findings, s.onHost([]string{name}, Warning, "slow-etcd-disk",
				fmt.Sprintf("A synced write on %s takes %s, and etcd wants less than %s.", name, took.Round(time.Millisecond), facts.FsyncLimit), diskFix))
		}
	}
	return findings
}
