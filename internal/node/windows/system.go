package windows

import (
	"context"
	_ "embed" // for the scripts
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
)

var (
	//go:embed system.ps1
	systemLibrary string
	//go:embed keeper.cs
	keeperSource string
)

// Features turns on those that the host lacks. They work after a reboot.
func Features(cluster *model.Cluster, n model.Node) node.Job {
	var commands []host.Command
	missing := n.Facts.Windows.MissingFeatures()
	if len(missing) > 0 {
		commands = append(commands, host.PowerShell("turn on the features", systemLibrary, "Enable-Features", missing...))
	}
	if roles := n.Facts.Windows.MissingRoles(cluster.Network); len(roles) > 0 {
		missing, commands = slices.Concat(missing, roles),
			append(commands, host.PowerShell("install Routing and Remote Access", systemLibrary, "Install-Roles", roles...))
	}
	if len(commands) == 0 {
		return node.Job{}
	}
	return node.Commands("turn on "+strings.Join(missing, " and "), commands...)
}

// Routing is the Task of running Routing and Remote Access, which is Calico's BGP speaker on Windows.
type Routing struct{}

// Pending implements node.Task.
func (Routing) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	unit, err := machine.Unit(ctx, "RemoteAccess")
	if err != nil || unit.Active && unit.Enabled {
		return nil, err
	}
	return []plan.Change{{Action: plan.Run, Subject: "start RemoteAccess, for routing only"}}, nil
}

// Apply implements node.Task.
func (Routing) Apply(ctx context.Context, machine *host.Host) error {
	return machine.RunAll(ctx, host.PowerShell("start RemoteAccess", systemLibrary, "Start-Routing"))
}

// private are the folders with programs or keys. The kubelet's own must stay open to the users in containers.
var private = []string{"/etc/slipway", Bin, Plugins, PluginSettings, "/etc/containerd", "/etc/kubernetes", "/etc/kubernetes/manifests", "/var/lib/kubelet/pki",
	"/var/lib/cni", "/var/log/slipway", "/run/slipway"}

// Folders is the Task of closing the node's folders to all but SYSTEM and the administrators.
type Folders struct{}

// Pending implements node.Task.
func (Folders) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	open, err := machine.Unprotected(ctx, private...)
	if len(open) == 0 {
		return nil, err
	}
	return []plan.Change{{Action: plan.Run, Subject: "close " + strings.Join(open, ", ") + " to users"}}, err
}

// Apply implements node.Task.
func (Folders) Apply(ctx context.Context, machine *host.Host) error {
	open, err := machine.Unprotected(ctx, private...)
	if err != nil {
		return err
	}
	return machine.RunAll(ctx, Protect(open...))
}

// Protect makes folders, and closes them.
func Protect(folders ...string) host.Command {
	return host.PowerShell("close the folders", systemLibrary, "Protect-Folders", folders...)
}

// Firewall is the Task of having one rule that lets in these sources, as Windows writes them.
type Firewall []string

// FirewallOf has the other nodes and the pods.
func FirewallOf(cluster *model.Cluster, n model.Node) Firewall {
	pods := cluster.Network.PodCIDR
	mask, _ := netip.AddrFromSlice(net.CIDRMask(pods.Bits(), 32))
	sources := Firewall{pods.Addr().String() + "/" + mask.String()}
	for _, peer := range cluster.Nodes {
		if peer.Name != n.Name {
			sources = append(sources, peer.Address.String())
		}
	}
	slices.Sort(sources)
	return sources
}

// Pending implements node.Task.
func (f Firewall) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	admitted, err := machine.Admitted(ctx)
	if slices.Sort(admitted); slices.Equal(admitted, f) {
		return nil, err
	}
	lines := func(list []string) string { return strings.TrimPrefix(strings.Join(list, "\n")+"\n", "\n") }
	return []plan.Change{{Action: plan.Update, Subject: "the sources of the firewall's rule slipway", Diff: node.Diff(lines(admitted), lines(f))}}, err
}

// Apply implements node.Task.
func (f Firewall) Apply(ctx context.Context, machine *host.Host) error {
	return machine.RunAll(ctx, host.PowerShell("open the firewall", systemLibrary, "Open-Firewall", f...))
}

// Keeper is the Task of having the program behind every service, built with the compiler that comes with Windows.
type Keeper struct{}

// The source gets its name once it has been built.
const keeperPath, keeperSourcePath = Bin + "/slipway-service.exe", Bin + "/slipway-service.cs"

// Pending implements node.Task.
func (Keeper) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	states, err := machine.Stat(ctx, keeperPath, keeperSourcePath)
	if err != nil || states[0].Digest != "" && states[1].Digest == digest.FromString(keeperSource) {
		return nil, err
	}
	return []plan.Change{{Action: plan.Create, Subject: keeperPath + ", from " + keeperSourcePath}}, nil
}

// Apply implements node.Task.
func (Keeper) Apply(ctx context.Context, machine *host.Host) error {
	const draft = "/run/slipway/slipway-service.cs"
	if err := machine.WriteText(ctx, draft, 0o644, keeperSource); err != nil {
		return err
	}
	if err := machine.RunAll(ctx, host.PowerShell("build "+keeperPath, systemLibrary, "Build-Keeper", draft, keeperPath)); err != nil {
		return err
	}
	return machine.WriteText(ctx, keeperSourcePath, 0o644, keeperSource)
}

// Render implements node.Renderer.
func (Keeper) Render() (node.Files, error) {
	return node.Files{{Path: keeperSourcePath, Mode: 0o644, Text: keeperSource}}, nil
}
