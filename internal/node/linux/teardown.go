package linux

import (
	"context"
	_ "embed" // for the script
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
)

//go:embed teardown.sh
var teardownScript string

func teardown(name, function string, args ...string) host.Command {
	return host.Command{Name: name, Args: append([]string{"bash", "-c", teardownScript, "teardown", function}, args...)}
}

// StopPods stops the kubelet and ends every pod.
func StopPods() host.Command { return teardown("stop the pods", "stop_pods") }

// Empty deletes files and folders. It never goes into a volume that is mounted in one.
func Empty(paths ...string) host.Command {
	return teardown("delete "+paths[0]+" and more", "empty", paths...)
}

// DropLinks removes the pod network's links.
func DropLinks() host.Command {
	return teardown("remove the pod network's links", "drop_links", model.PodLinks...)
}

// DropAddress takes a VIP off the host. It does nothing for no address.
func DropAddress(vip netip.Addr) host.Command {
	if !vip.IsValid() {
		return host.Program("true")
	}
	return teardown("let go of "+vip.String(), "drop_address", vip.String())
}

// Wipe is the Task of taking from a host what Slipway put there. The node's pods have been stopped.
type Wipe struct {
	PodCIDR, ServiceCIDR netip.Prefix
	// Data are the files and folders that the distribution and the pod network made.
	Data []string
	// Helpers is a folder with the programs that the host itself may lack, or empty.
	Helpers string
}

// Pending implements node.Task.
func (w Wipe) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	written, err := node.Written(ctx, machine)
	return []plan.Change{
		{Action: plan.Delete, Subject: strings.Join(w.Data, ", ")},
		{Action: plan.Delete, Subject: "Kubernetes' images, links and firewall chains"},
		{Action: plan.Delete, Subject: fmt.Sprintf("the %d programs and settings that %s lists", len(written), node.Ledger)},
	}, err
}

// Only empty folders go, and /etc/slipway last, as it says that the work is not done.
const finishScript = `if [ -e /etc/fstab ]; then sed -i --follow-symlinks -E 's/^# (.*)` + swapMark + `$/\1/' /etc/fstab; fi
rm -f /etc/systemd/system/multi-user.target.wants/kubelet.service /run/slipway/*.stale; systemctl daemon-reload
if systemctl cat containerd.service >/dev/null 2>&1; then systemctl --quiet reenable containerd.service; systemctl try-restart containerd.service; fi
for d in /etc/kubernetes /etc/containerd /etc/systemd/system/containerd.service.d /etc/cni /opt/cni /opt/containerd /var/lib/cni /usr/local/lib/slipway \
/etc/systemd/logind.conf.d /etc/systemd/system/containerd.service.requires /etc/systemd/system/kubelet.service.requires \
/etc/systemd/system/k3s*.service.requires; do
if [ -d "$d" ]; then find "$d" -xdev -maxdepth 2 -depth -type d -empty -delete || true; fi; done
rm -rf /etc/slipway`

// Apply implements node.Task.
func (w Wipe) Apply(ctx context.Context, machine *host.Host) error {
	written, err := node.Written(ctx, machine.Reader)
	if err != nil {
		return err
	}
	// The link kube-ipvs0 and the ipsets say what is the cluster's, so they go later.
	if err := w.dropShared(ctx, machine); err != nil {
		return err
	}
	commands := []host.Command{DropLinks(), teardown("remove Kubernetes' firewall chains", "drop_rules", w.PodCIDR.String(), w.Helpers),
		Empty(slices.Concat(w.Data, []string{host.DigestFolder})...), host.RemovePartial(written...)}
	if slices.Contains(written, containerdUnitPath) || slices.Contains(written, facts.RuntimeDropIn) {
		commands = append(commands, teardown("remove containerd's data", "drop_runtime"))
	}
	if err := machine.RunAll(ctx, commands...); err != nil {
		return err
	}
	if len(written) > 0 {
		if err := node.TakeBack(ctx, machine, written); err != nil {
			return err
		}
	}
	if err := closeFirewall(ctx, machine); err != nil {
		return err
	}
	return machine.RunAll(ctx, host.Script("undo the host's settings", finishScript))
}
