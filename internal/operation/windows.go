package operation

import (
	"context"
	"errors"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/node/windows"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Reconnecting is a HostTask that can be done twice, and during which a virtual switch may come or go. That cuts the connection.
type Reconnecting struct{ Task node.Task }

// Pending implements Task.
func (r Reconnecting) Pending(ctx context.Context, view View) ([]plan.Change, error) {
	return HostTask{r.Task}.Pending(ctx, view)
}

// Apply implements Task.
func (r Reconnecting) Apply(ctx context.Context, env Env) error {
	return env.reconnecting(ctx, func(ctx context.Context) error { return HostTask{r.Task}.Apply(ctx, env) })
}

func (e Env) reconnecting(ctx context.Context, work func(context.Context) error) error {
	err := work(ctx)
	for range 3 {
		if ctx.Err() != nil || !errors.As(err, new(*host.CommandError)) || host.Exited(err) && e.machine().Holds() {
			break
		}
		// Any other run would have had to take these locks too.
		others := e.Now.Hosts.Where((*state.Host).IsControlPlane).Where((*state.Host).Answers)
		if len(others) > 0 && !others.Any(func(h *state.Host) bool { return e.Connection(h).Holds() }) {
			return await.Final(host.ErrLockLost)
		}
		if lost := e.Reconnect(ctx, e.Host, e.Wait, nil); lost != nil {
			return await.Final(errors.Join(err, lost))
		}
		err = work(ctx)
	}
	return err
}

// WindowsDaemon is a service of a Windows node that has credentials of its own for the API.
type WindowsDaemon struct {
	Daemon      windows.Daemon
	Credentials kube.NodeToken
	Endpoint    spec.Endpoint
}

func (d WindowsDaemon) using(api *kube.Reader) Reconnecting {
	d.Daemon.Kubeconfig = func(ctx context.Context) (string, error) {
		return d.Credentials.Kubeconfig(ctx, api, d.Endpoint.String())
	}
	return Reconnecting{d.Daemon}
}

// Pending implements Task.
func (d WindowsDaemon) Pending(ctx context.Context, view View) ([]plan.Change, error) {
	return d.using(view.API).Pending(ctx, view)
}

// Apply implements Task.
func (d WindowsDaemon) Apply(ctx context.Context, env Env) error {
	return d.using(env.API()).Apply(ctx, env)
}

// VirtualSwitchReady is the pod network's part of a Windows node.
type VirtualSwitchReady struct{ Network windows.Network }

// Await implements Condition.
func (c VirtualSwitchReady) Await(ctx context.Context, env Env) error {
	return env.until(ctx, func(ctx context.Context) error {
		return env.reconnecting(ctx, func(ctx context.Context) error { return c.Network.Works(ctx, env.Reader(env.Host)) })
	})
}

// Explain implements node.Explainer.
func (c VirtualSwitchReady) Explain(ctx context.Context, machine host.Reader) (evidence string) {
	for _, daemon := range c.Network.Daemons {
		evidence += daemon.Explain(ctx, machine)
	}
	return evidence
}
