package vip

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/node"
)

// Replace is the Task of giving new files to the pod of a host that has nobody to hand the address to.
// While the pod restarts the loopback interface has the address too, so the host goes on answering.
type Replace struct {
	node.Files
	Seat Seat
	// Started returns nil once the new pod runs.
	Started func(context.Context) error
}

// replacePatience is also when the kernel drops the second address, should the run be killed.
const replacePatience = 3 * time.Minute

// Apply implements node.Task.
func (r Replace) Apply(ctx context.Context, machine *host.Host) error {
	address, seconds := r.Seat.Address+"/32", strconv.Itoa(int(await.Scaled(ctx, replacePatience).Seconds()))
	holds := host.Script("look for the VIP", `ip -o address show dev "$1" to "$2" | grep -q .`, r.Seat.Interface, address)
	if _, err := machine.Run(ctx, holds); err != nil {
		// No request is served now, so none can fail.
		return r.Files.Apply(ctx, machine)
	}
	onLoopback := func(verb string, more ...string) host.Command {
		return host.Program(slices.Concat([]string{"ip", "address", verb, address, "dev", "lo"}, more)...)
	}
	if err := machine.RunAll(ctx, onLoopback("replace", "valid_lft", seconds, "preferred_lft", seconds)); err != nil {
		return err
	}
	if err := r.Files.Apply(ctx, machine); err != nil {
		return err
	}
	err := await.Until(ctx, replacePatience-10*time.Second, func(ctx context.Context) error {
		if err := r.Started(ctx); err != nil {
			return err
		}
		if _, err := machine.Run(ctx, holds); err != nil {
			return fmt.Errorf("the new pod has not put %s on %s; read its log with crictl: %w", r.Seat.Address, r.Seat.Interface, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return machine.RunAll(ctx, onLoopback("delete"))
}
