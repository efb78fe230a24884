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

// Setup is a provider in one cluster.
type Setup struct {
	Provider
	StaticPods string
	Address    netip.Addr
}

// Hidden is where HandOver keeps the pod's file. The kubelet does not see one whose name starts with a dot.
func (s Setup) Hidden() string { return s.StaticPods + "/." + s.Name + ".yaml" }

// HandOver stops a host's pod, which gives the address to another at once. A failover would first have to notice a silence.
func (s Setup) HandOver() node.Task {
	address, hide := s.Address, host.Script("stop "+s.Name, `[ ! -e "$1" ] || mv -f "$1" "$2"`, s.Manifest(s.StaticPods), s.Hidden())
	return node.Running("stop "+s.Name+", so that another host holds "+address.String(), func(ctx context.Context, machine *host.Host) error {
		if err := machine.RunAll(ctx, hide); err != nil {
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

// Resume undoes HandOver.
func (s Setup) Resume() node.Task {
	const script = `if [ -e "$1" ]; then rm -f "$2"; elif [ -e "$2" ]; then mv "$2" "$1"; fi`
	return node.Commands("start "+s.Name+" again", host.Script("start "+s.Name, script, s.Manifest(s.StaticPods), s.Hidden()))
}

// Retire is the Task of stopping a provider that the file no longer has, before another takes the address. It leaves a pod of the user's alone.
type Retire struct{ Setup }

// Pending implements node.Task.
func (r Retire) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	if written, err := node.Written(ctx, machine); !slices.Contains(written, r.Manifest(r.StaticPods)) {
		return nil, err
	}
	return []plan.Change{{Action: plan.Run, Subject: "stop " + r.Name + "; the endpoint is silent until its successor runs"}}, nil
}

// Apply implements node.Task.
func (r Retire) Apply(ctx context.Context, machine *host.Host) error {
	if err := r.HandOver().Apply(ctx, machine); err != nil {
		return err
	}
	if err := machine.RunAll(ctx, host.Program("rm", "-f", r.Hidden())); err != nil {
		return err
	}
	return node.TakeBack(ctx, machine, []string{r.Manifest(r.StaticPods)})
}
