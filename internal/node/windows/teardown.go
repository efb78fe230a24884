package windows

import (
	"context"
	_ "embed" // for the script
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
)

//go:embed teardown.ps1
var teardownLibrary string

// StopPods stops the kubelet and the pod network, and ends every pod.
func StopPods() host.Command {
	return host.PowerShell("stop the pods", teardownLibrary, "Stop-Pods", RuntimePipe)
}

// RemoveService is the Task of stopping and deleting a service, if Slipway has set up one of that name.
func RemoveService(n model.Node, name string) node.Job {
	if !n.Facts.Windows.Service(name).IsOwn() {
		return node.Job{}
	}
	return node.Commands("stop and delete the service "+name, host.PowerShell("remove "+name, teardownLibrary, "Remove-OwnService", name))
}

// Empty deletes files and folders. It never follows a link.
func Empty(paths ...string) host.Command {
	return host.PowerShell("delete "+paths[0]+" and more", teardownLibrary, "Remove-Paths", paths...)
}

// Wipe is the Task of taking from a host what Slipway put there, and these paths. The node's pods have been stopped.
type Wipe []string

// Pending implements node.Task.
func (w Wipe) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	written, err := node.Written(ctx, machine)
	return []plan.Change{
		{Action: plan.Delete, Subject: strings.Join(w, ", ")},
		{Action: plan.Delete, Subject: "Kubernetes' images, services, firewall rule and virtual switch; the features stay on"},
		{Action: plan.Delete, Subject: fmt.Sprintf("the %d programs and settings that %s lists", len(written), node.Ledger)},
	}, err
}

// Apply implements node.Task. The connection may drop with the switch, and it can then be run again.
func (w Wipe) Apply(ctx context.Context, machine *host.Host) error {
	own := []string{keeperPath, keeperSourcePath, Plugins, PluginSettings, "/var/lib/cni", "/var/log/slipway", "/run/slipway", "/ProgramData/containerd"}
	err := machine.RunAll(ctx, host.PowerShell("remove the services", teardownLibrary, "Remove-Services", facts.WindowsServices...),
		host.PowerShell("remove the virtual switch", teardownLibrary, "Remove-Networks", facts.PodNetworks.String()))
	if err != nil {
		return err
	}
	written, err := node.Written(ctx, machine.Reader)
	if err == nil && len(written) > 0 {
		err = node.TakeBack(ctx, machine, written)
	}
	if err != nil {
		return err
	}
	// /etc/slipway goes last, as it says that the work is not done.
	return machine.RunAll(ctx, Empty(slices.Concat(w, own, []string{"/etc/containerd/certs.d", "/etc/slipway"})...),
		host.PowerShell("remove empty folders", teardownLibrary, "Remove-Empty",
			Bin, "/etc/containerd", "/etc/cni", "/etc/kubernetes/manifests", "/etc/kubernetes", "/etc", "/opt/cni", "/opt", "/var/lib",
			"/var/log", "/var", "/run"))
}
