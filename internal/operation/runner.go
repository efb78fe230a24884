package operation

import (
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Task is the work of an operation. Pending gets a View, so looking cannot change anything.
type Task interface {
	Pending(context.Context, View) ([]plan.Change, error)
	Apply(context.Context, Env) error
}

// Condition is something to wait for.
type Condition interface {
	Await(context.Context, Env) error
}

// View can only look at hosts and the cluster.
type View struct {
	// Host is the operation's.
	Host   *state.Host
	Reader func(*state.Host) host.Reader
	// API is nil while there is no cluster.
	API *kube.Reader
}

// Env is what an operation works with.
type Env struct {
	*observe.Site
	// Host is the operation's.
	Host *state.Host
	// Now is the state from before the run.
	Now state.Cluster
	// Wait is how long a workload may take to start, or a node to come back.
	Wait time.Duration
}

func (e Env) machine() *host.Host { return e.Connection(e.Host) }

func (e Env) client() *kube.Client {
	_, api := e.APIServer()
	return api
}

func (e Env) until(ctx context.Context, condition func(context.Context) error) error {
	return await.Until(ctx, e.Wait, condition)
}

// Runner does operations on real hosts. It is the engine's World.
type Runner struct {
	*observe.Site
	Now  state.Cluster
	Wait time.Duration
}

func (r Runner) env(op *Operation) Env { return Env{r.Site, op.Host, r.Now, r.Wait} }

// Pending says what the operation would change.
func (r Runner) Pending(ctx context.Context, op *Operation) ([]plan.Change, error) {
	return op.Task.Pending(ctx, View{op.Host, r.Reader, r.API()})
}

// Apply makes those changes.
func (r Runner) Apply(ctx context.Context, op *Operation) error { return op.Task.Apply(ctx, r.env(op)) }

// Await returns once its condition holds.
func (r Runner) Await(ctx context.Context, op *Operation) error {
	return op.Until.Await(ctx, r.env(op))
}

// Explain fetches the lines that say why it failed.
func (r Runner) Explain(ctx context.Context, op *Operation) string {
	if op.Host == nil || !op.Host.Answers() {
		return ""
	}
	if explainer, ok := op.HostTask().(node.Explainer); ok {
		return explainer.Explain(ctx, r.Reader(op.Host))
	}
	if explainer, ok := op.Until.(node.Explainer); ok {
		return explainer.Explain(ctx, r.Reader(op.Host))
	}
	if op.Effects.Has(StopsControlPlane|RestartsNode|AwaitsHealth) && !op.Effects.Has(Permanent) {
		return r.Site.Explain(ctx, op.Host)
	}
	return ""
}

// EtcdHealth asks a host's own member how all are.
func (r Runner) EtcdHealth(ctx context.Context, h *state.Host) (etcd.Members, error) {
	return r.Etcd(h).Health(ctx)
}

// HostTask runs on the operation's host.
type HostTask struct{ node.Task }

// Pending implements Task.
func (t HostTask) Pending(ctx context.Context, view View) ([]plan.Change, error) {
	return t.Task.Pending(ctx, view.Reader(view.Host))
}

// Apply implements Task.
func (t HostTask) Apply(ctx context.Context, env Env) error { return t.Task.Apply(ctx, env.machine()) }

// ClusterTask is a HostTask that also needs the running cluster.
type ClusterTask struct{ Task distro.ClusterTask }

// Pending implements Task.
func (t ClusterTask) Pending(ctx context.Context, view View) ([]plan.Change, error) {
	return t.Task(nil).Pending(ctx, view.Reader(view.Host))
}

// Apply implements Task.
func (t ClusterTask) Apply(ctx context.Context, env Env) error {
	return t.Task(env.JoinSource).Apply(ctx, env.machine())
}

// APITask runs through the API.
type APITask struct{ kube.Task }

// Pending implements Task.
func (t APITask) Pending(ctx context.Context, view View) ([]plan.Change, error) {
	return t.Task.Pending(ctx, view.API)
}

// Apply implements Task.
func (t APITask) Apply(ctx context.Context, env Env) error { return t.Task.Apply(ctx, env.client()) }

// always is the pending change of a task whose need the workflow knows.
func always(action plan.Action, subject string) ([]plan.Change, error) {
	return []plan.Change{{Action: action, Subject: subject}}, nil
}
