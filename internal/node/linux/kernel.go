// Package linux holds the tasks that prepare a Linux machine to be a node.
package linux

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// switches are the kernel settings that must be 1.
var switches = []string{"net/ipv4/ip_forward", "net/bridge/bridge-nf-call-iptables", "net/bridge/bridge-nf-call-ip6tables"}

// Kernel loads modules and turns forwarding on, now and at every boot.
type Kernel struct {
	modules  []string
	features map[string]facts.Feature
}

// NewKernel takes the cluster's Modules.
func NewKernel(modules []string, found facts.Host) Kernel { return Kernel{modules, found.Features} }

// ExtraModules installs the package in which RHEL 10 keeps br_netfilter and the modules of iptables.
// It names the running kernel, as the bare name would bring the modules of a newer one.
func ExtraModules(found facts.Host) node.Task {
	if !found.LacksExtraModules() {
		return node.Job{}
	}
	return node.Job{
		Changes: []plan.Change{{Action: plan.Create, Subject: "package kernel-modules-extra, for the running kernel"}},
		Do: func(ctx context.Context, machine *host.Host) error {
			script := `set -- "kernel-modules-extra-$(uname -r)"; ` + families[facts.RedHat].install
			if err := runPackages(ctx, machine, host.Script("install kernel-modules-extra", script)); err != nil {
				return fmt.Errorf("%w\nIf the host's repositories no longer have it for this kernel, "+
					"run 'dnf install kernel-modules-extra' there and reboot", err)
			}
			return nil
		},
	}
}

// Modules are those that every node needs, with the add-ons' among them.
func Modules(mode spec.ProxyMode, addons []string) []string {
	modules := append([]string{"overlay", "br_netfilter", "nf_conntrack"}, addons...)
	if mode == spec.ProxyIPVS {
		modules = append(modules, "ip_vs", "ip_vs_rr")
	}
	return modules
}

// Render implements node.Renderer.
func (k Kernel) Render() (node.Files, error) { return k.files(), nil }

func (k Kernel) files() node.Files {
	var settings strings.Builder
	for _, name := range switches {
		fmt.Fprintf(&settings, "%s = 1\n", strings.ReplaceAll(name, "/", "."))
	}
	return node.Files{
		node.Config("/etc/modules-load.d/slipway.conf", strings.Join(k.modules, "\n")+"\n"),
		// The last name wins, and /etc/sysctl.conf is read as 99-sysctl.conf.
		node.Config("/etc/sysctl.d/zz-slipway.conf", settings.String()),
	}
}

func switchPaths() (paths []string) {
	for _, name := range switches {
		paths = append(paths, "/proc/sys/"+name)
	}
	return paths
}

// Pending implements node.Task.
func (k Kernel) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	var changes []plan.Change
	var values host.Texts
	err := node.Together(func() (err error) {
		changes, err = k.files().Pending(ctx, machine)
		return err
	}, func() (err error) {
		values, err = machine.Read(ctx, switchPaths()...)
		return err
	})
	for _, module := range k.modules {
		if k.features[module] == facts.Loadable {
			changes = append(changes, plan.Change{Action: plan.Run, Subject: "modprobe " + module})
		}
	}
	for _, path := range slices.DeleteFunc(switchPaths(), func(path string) bool { return values[path] == "1\n" }) {
		changes = append(changes, plan.Change{Action: plan.Run, Subject: "set " + path + " to 1"})
	}
	return changes, err
}

// Apply implements node.Task.
func (k Kernel) Apply(ctx context.Context, machine *host.Host) error {
	// modprobe can fail for what is built in, and always does in a container. What is really missing shows next.
	script := `for module; do modprobe "$module" || true; done; for f in ` + strings.Join(switchPaths(), " ") + `; do echo 1 >"$f"; done`
	if _, err := machine.Run(ctx, host.Script("load modules and turn forwarding on", script, k.modules...)); err != nil {
		return fmt.Errorf("%w\nThe kernel needs br_netfilter. Install its modules, or load it on the machine that runs this container", err)
	}
	return k.files().Apply(ctx, machine)
}
