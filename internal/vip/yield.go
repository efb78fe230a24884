package vip

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Hidden is where Yield keeps the pod's file. The kubelet does not see one whose name starts with a dot.
func (p Provider) Hidden(staticPods string) string { return staticPods + "/." + p.Name + ".yaml" }

// Yield stops a host's pod, which hands the address to another at once. A failover would first have to notice a silence.
func (p Provider) Yield(staticPods string, address netip.Addr) node.Task {
	return node.Running("stop "+p.Name+", so that another host holds "+address.String(), func(ctx context.Context, machine *host.Host) error {
		if _, err := machine.Run(ctx, host.Script("stop "+p.Name, `[ ! -e "$1" ] || mv -f "$1" "$2"`, p.Manifest(staticPods), p.Hidden(staticPods))); err != nil {
			return err
		}
		return await.Until(ctx, 2*time.Minute, func(ctx context.Context) error {
			answers, err := machine.Look(ctx, host.AskLinks)
			if err == nil && strings.Contains(answers[host.AskLinks], `"`+address.String()+`"`) {
				err = fmt.Errorf("it still has %s; check that its kubelet runs", address)
			}
			return err
		})
	})
}

// Resume undoes Yield.
func (p Provider) Resume(staticPods string) node.Task {
	const script = `if [ -e "$1" ]; then rm -f "$2"; elif [ -e "$2" ]; then mv "$2" "$1"; fi`
	return node.Commands("start "+p.Name+" again", host.Script("start "+p.Name, script, p.Manifest(staticPods), p.Hidden(staticPods)))
}

// Retire is the Task of stopping a provider that the file no longer has, before another takes the address. It leaves a pod of the user's alone.
type Retire struct {
	Provider
	StaticPods string
	Address    netip.Addr
}

// Pending implements node.Task.
func (r Retire) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	if written, err := node.Written(ctx, machine); !slices.Contains(written, r.Manifest(r.StaticPods)) {
		return nil, err
	}
	return []plan.Change{{Action: plan.Run, Subject: "stop " + r.Name + "; the endpoint is silent until its successor runs"}}, nil
}

// Apply implements node.Task.
func (r Retire) Apply(ctx context.Context, machine *host.Host) error {
	if err := r.Yield(r.StaticPods, r.Address).Apply(ctx, machine); err != nil {
		return err
	}
	if err := machine.RunAll(ctx, host.Program("rm", "-f", r.Hidden(r.StaticPods))); err != nil {
		return err
	}
	return node.TakeBack(ctx, machine, []string{r.Manifest(r.StaticPods)})
}
