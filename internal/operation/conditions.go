package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/vip"
)

const apiStartPatience = 3 * time.Minute

// APIServerReady is the host's own. With Use, the run goes through that from then on.
type APIServerReady struct{ Use bool }

// Await implements Condition.
func (c APIServerReady) Await(ctx context.Context, env Env) error {
	if c.Use {
		return env.AwaitAPIServer(ctx, apiStartPatience, state.Hosts{env.Host})
	}
	return await.Until(ctx, apiStartPatience, func(ctx context.Context) error {
		_, err := env.APIOf(ctx, env.Host)
		return err
	})
}

// AnyAPIServerReady has the run go through the first member whose API server works.
type AnyAPIServerReady struct{}

// Await implements Condition.
func (AnyAPIServerReady) Await(ctx context.Context, env Env) error {
	members := env.Now.ControlPlane()
	err := env.AwaitAPIServer(ctx, env.Wait, members)
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w\nOn %s: %s", err, members[0].Name, env.Explain(ctx, members[0]))
	}
	return err
}

// EndpointReady is the API as nodes reach it.
type EndpointReady struct{ Endpoint spec.Endpoint }

// Await implements Condition.
func (c EndpointReady) Await(ctx context.Context, env Env) error {
	h, own := env.APIServer()
	api, err := own.Via(c.Endpoint.String(), env.Connection(h).Dial)
	if err != nil {
		return err
	}
	return env.until(ctx, api.Ready)
}

// VIPPodRuns is the host's pod. With a Seat, it must have those settings.
type VIPPodRuns struct {
	Provider vip.Provider
	Seat     *vip.Seat
}

// Await implements Condition.
func (c VIPPodRuns) Await(ctx context.Context, env Env) error {
	return env.until(ctx, func(ctx context.Context) error { return c.Provider.Runs(ctx, env.API(), env.Host.Name, c.Seat) })
}

// NodesReady is the Nodes of some hosts.
type NodesReady struct{ Hosts state.Hosts }

// Await implements Condition.
func (c NodesReady) Await(ctx context.Context, env Env) error {
	var culprit *state.Host
	err := env.until(ctx, func(ctx context.Context) error {
		nodes, err := env.API().Nodes(ctx)
		for _, h := range c.Hosts {
			if ready, reason := kube.NodeReady(nodes[h.Name]); !ready && err == nil {
				culprit, err = h, fmt.Errorf("%s is not ready: %s", h.Name, reason)
			}
		}
		return err
	})
	if err != nil && culprit != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w\n%s", err, env.Explain(ctx, culprit))
	}
	return err
}

// Excused are the pods that need not be ready: those on some nodes, and those that need a volume which is out of reach.
type Excused struct {
	// Down stay so, and Nodes are others whose pods are not waited for.
	Down    kube.NodeSet
	Nodes   []string
	Volumes []state.Volume
}

func (e Excused) excuses() (excuses []kube.Excuse) {
	for _, nodes := range []kube.NodeSet{e.Down, {Names: e.Nodes}} {
		if !nodes.IsEmpty() {
			excuses = append(excuses, kube.OnNodes(nodes))
		}
	}
	for _, volume := range e.Volumes {
		excuses = append(excuses, kube.UsingClaim(volume.Claim))
	}
	return excuses
}

// StageReady is the workloads of an add-on's stage, and its further condition.
type StageReady struct {
	Stage   addon.Stage
	Excused Excused
	// Steady is for workloads that the run's last wait does not look at again.
	Steady bool
}

// Await implements Condition.
func (c StageReady) Await(ctx context.Context, env Env) (err error) {
	var made []*unstructured.Unstructured
	if c.Stage.Made != nil {
		err = env.until(ctx, func(ctx context.Context) (err error) {
			made, err = c.Stage.Made(ctx, env.API())
			return err
		})
	}
	awaitWorkloads := env.API().AwaitWorkloads
	if c.Steady {
		awaitWorkloads = env.API().AwaitSteadyWorkloads
	}
	if err == nil {
		err = awaitWorkloads(ctx, env.Wait, append(made, c.Stage.Items...), c.Excused.excuses()...)
	}
	if err != nil || c.Stage.Ready == nil {
		return err
	}
	return env.until(ctx, func(ctx context.Context) error { return c.Stage.Ready(ctx, env.API()) })
}

// IfPresent is a Stage's Made for a workload that a patch may have turned off.
func IfPresent(item *unstructured.Unstructured) func(context.Context, *kube.Reader) ([]*unstructured.Unstructured, error) {
	return func(ctx context.Context, api *kube.Reader) ([]*unstructured.Unstructured, error) {
		if present, err := api.Exists(ctx, item); !present {
			return nil, err
		}
		return []*unstructured.Unstructured{item}, nil
	}
}

// WorkloadsReady is some workloads, with their new pods on every node that is up.
type WorkloadsReady struct {
	Items   []*unstructured.Unstructured
	Excused Excused
}

// Await implements Condition.
func (c WorkloadsReady) Await(ctx context.Context, env Env) error {
	excuses := c.Excused.excuses()
	// With a pod excused, a DaemonSet's counts do not show whether the other nodes have their new pod.
	if err := env.API().AwaitSteadyWorkloads(ctx, env.Wait, c.Items, excuses...); err != nil || len(excuses) == 0 {
		return err
	}
	return kube.Rollouts{Items: c.Items, Down: c.Excused.Down, Wait: env.Wait}.Await(ctx, env.API())
}

// ControllersRun is needed after a restore because, until they do, every workload has the status that it had in the backup.
type ControllersRun struct{}

// Await implements Condition.
func (ControllersRun) Await(ctx context.Context, env Env) error {
	var first *metav1.MicroTime
	return env.until(ctx, func(ctx context.Context) error {
		var lease coordinationv1.Lease
		if err := env.API().Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "kube-controller-manager"}, &lease); err != nil {
			return err
		}
		if first = cmp.Or(first, lease.Spec.RenewTime); first.Equal(lease.Spec.RenewTime) {
			return errors.New("no controller manager has taken the lead")
		}
		return nil
	})
}
