// Package draft surveys hosts and writes a first cluster file for them.
package draft

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Survey gives a file for the hosts. The first three run the control plane, or the first one if there are fewer.
func Survey(ctx context.Context, name string, targets []spec.SSH, dialer *host.Dialer) (string, error) {
	connections, found, err := connect(ctx, targets, dialer)
	defer func() {
		for _, connection := range connections {
			if connection != nil {
				_ = connection.Close() // nothing is lost if it is gone already
			}
		}
	}()
	if err != nil {
		return "", err
	}
	file := &spec.Cluster{Name: name}
	for i, target := range targets {
		file.Hosts = append(file.Hosts, entryOf(file, target, found[i], len(targets)))
	}
	cluster := model.New(file, spec.Version{}, found)
	round := probe.Start(ctx, cluster, connections)
	candidates := candidatesOf(cluster)
	round.ARP(ctx, candidates, netip.Addr{})
	traffic := round.End()
	if len(traffic.Skipped) > 0 {
		return "", fmt.Errorf("no free address could be found: %s", traffic.Skipped[0].Reason)
	}
	return write(cluster, slices.DeleteFunc(candidates, func(address netip.Addr) bool { return len(traffic.Answers[address]) > 0 }))
}

func connect(ctx context.Context, targets []spec.SSH, dialer *host.Dialer) ([]*host.Host, []facts.Host, error) {
	connections, found, faults := make([]*host.Host, len(targets)), make([]facts.Host, len(targets)), make([]error, len(targets))
	var group errgroup.Group
	group.SetLimit(32)
	for i, target := range targets {
		group.Go(func() error {
			var err error
			if connections[i], err = dialer.Open(ctx, spec.Host{Name: target.Address, SSH: target}); err == nil {
				found[i], err = facts.Survey(ctx, connections[i].Reader)
			}
			if err == nil && len(found[i].Addresses) == 0 {
				err = errors.New("it has no systemd or no IPv4 address; leave it out")
			}
			if err != nil {
				faults[i] = fmt.Errorf("%s: %w", target.Address, err)
			}
			return nil
		})
	}
	return connections, found, errors.Join(append(faults, group.Wait())...)
}

func entryOf(file *spec.Cluster, target spec.SSH, found facts.Host, count int) spec.Host {
	entry := spec.Host{Role: spec.RoleWorker, SSH: target}
	if index := len(file.Hosts); index == 0 || index < 3 && count >= 3 {
		entry.Role = spec.RoleControlPlane
	}
	// Clones often share a name.
	entry.Name = found.ShortName()
	for number := len(file.Hosts) + 1; entry.Name == "localhost" || len(validation.IsDNS1123Label(entry.Name)) > 0 ||
		slices.ContainsFunc(file.Hosts, func(h spec.Host) bool { return h.Name == entry.Name }); number++ {
		entry.Name = fmt.Sprint("node", number)
	}
	if entry.Address = found.MainAddress(target.Address); entry.Address.String() == target.Address {
		entry.SSH.Address = ""
	}
	return entry
}

// candidatesOf are the addresses near the first host that no host has. Those at the top come first, as DHCP ranges tend to start low.
func candidatesOf(cluster *model.Cluster) (candidates []netip.Addr) {
	first := cluster.Nodes[0]
	own, _ := first.Facts.Address(first.Address)
	subnet := spec.RangeOf(netip.PrefixFrom(first.Address, max(24, own.Prefix.Bits())))
	// Routers tend to have the first and the last.
	for address := subnet.Last.Prev().Prev(); subnet.First.Next().Less(address); address = address.Prev() {
		if !slices.ContainsFunc(cluster.Nodes, func(n model.Node) bool {
			_, has := n.Facts.Address(address)
			return has || n.Facts.DefaultRoute().Gateway == address || slices.Contains(n.Facts.Upstream(), address)
		}) {
			candidates = append(candidates, address)
		}
	}
	return candidates
}

// freeRanges avoids the routes and name servers of the hosts, and the networks of this machine.
func freeRanges(cluster *model.Cluster) (pods, services netip.Prefix, ok bool) {
	var taken []spec.Range
	for _, n := range cluster.Nodes {
		for _, route := range n.Facts.Routes {
			if route.To.Bits() >= 8 {
				taken = append(taken, spec.RangeOf(route.To))
			}
		}
		for _, own := range n.Facts.Addresses {
			taken = append(taken, spec.RangeOf(own.Prefix))
		}
		for _, servers := range n.Facts.Resolvers {
			for _, server := range servers {
				taken = append(taken, spec.Range{First: server, Last: server})
			}
		}
	}
	local, _ := net.InterfaceAddrs() // with none, only the hosts count
	for _, entry := range local {
		if prefix := facts.FirstIPv4(entry.String()); prefix.IsValid() {
			taken = append(taken, spec.RangeOf(prefix))
		}
	}
	return rules.FreeRanges(taken)
}
