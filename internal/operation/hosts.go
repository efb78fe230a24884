package operation

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/pki"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/vip"
)

// Reboot returns once the host is connected and locked again.
type Reboot struct {
	// Slow is true where the host installs features and updates while it starts.
	Slow bool
}

// Pending implements Task.
func (Reboot) Pending(context.Context, View) ([]plan.Change, error) {
	return always(plan.Run, "reboot, and go on once it is back")
}

// Apply implements Task.
func (r Reboot) Apply(ctx context.Context, env Env) error {
	before, err := env.machine().Boot(ctx)
	if err == nil {
		err = env.machine().Reboot(ctx)
	}
	if err != nil {
		return err
	}
	wait := env.Wait
	if r.Slow {
		wait *= 4
	}
	err = env.Reconnect(ctx, env.Host, wait, func(ctx context.Context, machine host.Reader) error {
		boot, err := machine.Boot(ctx)
		if err == nil && boot == before {
			err = errors.New("it has not gone down")
		}
		return err
	})
	if used, _ := env.APIServer(); err == nil && used != nil && used.Address == env.Host.Address {
		err = env.AwaitAPIServer(ctx, wait, state.Hosts{env.Host})
	}
	return err
}

// BootReported is the host's Node, once its kubelet has reported since the host started.
type BootReported struct{}

// Await implements Condition.
func (BootReported) Await(ctx context.Context, env Env) error {
	boot, err := env.machine().Boot(ctx)
	if err != nil {
		return err
	}
	return env.until(ctx, func(ctx context.Context) error {
		node := kube.NamedNode(env.Host.Name)
		if err := env.API().Get(ctx, client.ObjectKeyFromObject(node), node); err != nil || node.Status.NodeInfo.BootID == boot {
			return err
		}
		return errors.New("its kubelet has not reported since the reboot")
	})
}

// RenewKubeletCertificate needs no API.
type RenewKubeletCertificate struct{ Distribution distro.Distribution }

// IsNeeded is false for a role whose kubelet gets its certificate another way.
func (r RenewKubeletCertificate) IsNeeded(h *state.Host) bool {
	return r.Distribution.RenewKubeletCertificate(h.Role, nil) != nil
}

// Pending implements Task.
func (r RenewKubeletCertificate) Pending(ctx context.Context, view View) ([]plan.Change, error) {
	return r.Distribution.RenewKubeletCertificate(view.Host.Role, nil).Pending(ctx, view.Reader(view.Host))
}

// Apply implements Task.
func (r RenewKubeletCertificate) Apply(ctx context.Context, env Env) error {
	return r.Distribution.RenewKubeletCertificate(env.Host.Role, func(ctx context.Context) (pki.Pair, error) {
		ca, err := r.Distribution.Authority(ctx, env.Reader(env.Now.ControlPlane()[0]))
		if err != nil {
			return pki.Pair{}, err
		}
		return ca.Issue("system:node:"+env.Host.Name, "system:nodes", time.Now().AddDate(1, 0, 0))
	}).Apply(ctx, env.machine())
}

// ReplaceVIP gives new files to the pod of a host that has nobody to hand the address to.
type ReplaceVIP struct {
	Files    node.Files
	Provider vip.Provider
	Seat     vip.Seat
}

// Pending implements Task.
func (r ReplaceVIP) Pending(ctx context.Context, view View) ([]plan.Change, error) {
	return r.Files.Pending(ctx, view.Reader(view.Host))
}

// Apply implements Task.
func (r ReplaceVIP) Apply(ctx context.Context, env Env) error {
	started := func(ctx context.Context) error { return r.Provider.Runs(ctx, env.API(), env.Host.Name, &r.Seat) }
	return vip.Replace{Files: r.Files, Seat: r.Seat, Started: started}.Apply(ctx, env.machine())
}

// Reregister brings back a member whose Node was deleted. A kubelet registers only when it starts, and its new Node may get another pod range.
type Reregister struct {
	Subject string
	Service node.Service
	// DropPodRange has flannel set the node up anew.
	DropPodRange bool
}

// No pod gets an address until flannel has written subnet.env again.
const dropPodRange = `rm -rf /run/flannel/subnet.env /var/lib/cni/networks/cbr0; ` +
	`for link in /sys/class/net/cni0 /sys/class/net/flannel.*; do if [ -e "$link" ]; then ip link delete "${link##*/}"; fi; done`

// Pending implements Task.
func (r Reregister) Pending(context.Context, View) ([]plan.Change, error) {
	return always(plan.Run, r.Subject)
}

// Apply implements Task. It deletes the pods that a controller makes again.
func (r Reregister) Apply(ctx context.Context, env Env) error {
	commands := []host.Command{r.Service.Restart()}
	if r.DropPodRange {
		commands = slices.Insert(commands, 0, host.Script("drop the old pod range", dropPodRange))
	}
	if err := env.machine().RunAll(ctx, commands...); err != nil {
		return err
	}
	err := env.until(ctx, func(ctx context.Context) error {
		nodes, err := env.API().Nodes(ctx)
		if err == nil && nodes[env.Host.Name] == nil {
			err = errors.New("its kubelet has not registered it")
		}
		return err
	})
	if err != nil {
		return err
	}
	return env.client().DeletePods(ctx, env.Host.Name, func(pod *corev1.Pod) bool {
		owner := metav1.GetControllerOf(pod)
		return kube.Movable(pod) || owner != nil && owner.Kind == "DaemonSet"
	})
}
