package workflow

import (
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/node/windows"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/state"
)

// prepareWindows is what only Windows needs before its programs.
func prepareWindows(want desired.Cluster, h *state.Host) op.Phase {
	features := windows.Features(want.Cluster, want.Node(h))
	// A member has pods, so a reboot that is merely pending waits for 'slipway reboot'.
	reboots := len(features.Changes) > 0 || h.Facts.Windows.RebootPending && !h.IsMember()
	return op.Seq(
		op.OnHost(h, "Close the folders", windows.Folders{}),
		op.OnHost(h, "Turn on the features", features),
		op.If(reboots, op.Run(h, "Reboot", op.Reboot{Slow: true})),
		op.If(facts.NeedsWindowsRouting(want.Network), op.OnHost(h, "Start routing", windows.Routing{})),
		op.OnHost(h, "Open the firewall to the cluster", windows.FirewallOf(want.Cluster, want.Node(h))),
		op.OnHost(h, "Build the keeper of services", windows.Keeper{}),
	)
}

// connectWindows starts the pod network and kube-proxy on each Windows node in turn. The pod network runs on Linux by then.
func connectWindows(now state.Cluster, want desired.Cluster) op.Phase {
	return op.OneByOne(want.Selected.Where((*state.Host).IsWindows), func(h *state.Host) op.Phase {
		const former = "kube-proxy"
		n, start := want.Node(h), func(daemon windows.Daemon) op.Phase { return startDaemon(want, h, daemon) }
		network := parts.Networks[want.Network.CNI].Windows(want.Cluster, n, want.Picker)
		return op.Seq(
			op.OneByOne(network.Daemons, start),
			op.Wait(h, "Wait for the virtual switch", op.VirtualSwitchReady{Network: network}),
			op.If(network.ProxyService != "", op.Seq(
				op.OnHost(h, "Remove the service "+former, windows.RemoveService(n, former)),
				op.OnHost(h, "Remove that service's definition", node.Leftovers{Under: []string{windows.DefinitionPath(former)}}),
			)),
			start(windows.Proxy(want.Cluster, n, want.Picker, network)),
			tidy(now, want, h),
		)
	})
}

func startDaemon(want desired.Cluster, h *state.Host, daemon windows.Daemon) op.Phase {
	credentials := kube.NodeToken{Namespace: daemon.Namespace, Account: daemon.Account, Node: h.Name}
	return op.Seq(
		op.OnNode(h, "Give "+daemon.Unit+" credentials", credentials),
		op.Run(h, "Start "+daemon.Unit, op.WindowsDaemon{Daemon: daemon, Credentials: credentials, Endpoint: want.ControlPlane.Endpoint}),
	)
}
