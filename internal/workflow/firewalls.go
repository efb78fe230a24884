package workflow

import (
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/state"
)

func hasFirewall(h *state.Host) bool { return h.Facts.Firewall.Name != "" }

// unlistedPeers are the nodes that the file does not have, but for some.
func unlistedPeers(now state.Cluster, but state.Hosts) (peers []model.Peer) {
	for _, node := range now.UnlistedNodes() {
		if entry := state.EntryOf(node); entry.Address.Is4() && but.Named(node.Name) == nil {
			peers = append(peers, model.Peer{Address: entry.Address, Role: entry.Role})
		}
	}
	return peers
}

// openFirewalls only adds, as the hosts that leave still have to be drained and to vote. A host that joins needs the others' firewalls open too.
func openFirewalls(now state.Cluster, want desired.Cluster) op.Phase {
	hosts, peers := want.Selected, unlistedPeers(now, nil)
	if len(newHosts(want)) > 0 {
		hosts = now.Hosts
	}
	return op.AllAtOnce(hosts.Where(hasFirewall), func(h *state.Host) op.Phase {
		name, firewall := h.Facts.Firewall.Name, linux.Firewall{Cluster: want.Cluster, Node: want.Node(h), Peers: peers}
		return op.Seq(
			op.OnHost(h, "Have "+name+" forward to pods", linux.PodPolicy(want.Cluster, want.Node(h))),
			op.OnHost(h, "Add the rules that "+name+" cannot express", firewall.Filter()),
			op.OnHost(h, "Open the cluster's ports in "+name, firewall),
		)
	})
}

// pruneFirewalls comes after all else, when the hosts that leave are gone.
func pruneFirewalls(now state.Cluster, want desired.Cluster) op.Phase {
	departed := want.Departures(now).Hosts()
	peers := unlistedPeers(now, departed)
	return op.AllAtOnce(want.Selected.Where(hasFirewall), func(h *state.Host) op.Phase {
		name, firewall := h.Facts.Firewall.Name, linux.Firewall{Cluster: want.Cluster, Node: want.Node(h), Peers: peers}
		return op.Seq(
			op.OnHost(h, "Prune old rules from "+name, linux.StaleRules(firewall)),
			op.If(len(departed) > 0, op.OnHost(h, "Prune the rules that "+name+" cannot express", firewall.Filter())),
		)
	})
}
