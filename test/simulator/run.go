package simulator

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// run is one command of one operator. It is the engine's World.
type run struct {
	*World
	Attempt
	file *spec.File
	want desired.Cluster
	// applies is true for apply, and endsCluster for a command that is meant to stop the whole control plane.
	applies, endsCluster, withoutAPI bool
	saved                            *snapshot

	kill      context.CancelFunc
	apiServer *machine
	consented []string
	// wasReady has the nodes that were ready when the run began, and restarted those whose kubelet it has restarted.
	wasReady, restarted map[string]bool
	// done has each operation that has begun, in order.
	done []string
	// busy has the hosts with an operation under way, and overtaken those whose operation began before another host was lost.
	busy, overtaken map[*machine]bool
}

// chance is a number that depends only on the history, and on what it is for.
func (r *run) chance(what ...string) uint64 {
	sum := sha256.Sum256(fmt.Append(nil, r.Seed, what))
	return binary.BigEndian.Uint64(sum[:])
}

// delay is how long something takes to start, between 5 and 30 s.
func (r *run) delay(what ...string) time.Duration {
	return 5*time.Second + time.Duration(r.chance(what...)%uint64(25*time.Second))
}

func (r *run) inFile(m *machine) bool {
	return slices.ContainsFunc(r.file.Hosts, func(h spec.Host) bool { return h.Address == m.Address && !h.Maintenance })
}

// locked has work see the model at one moment.
func (r *run) locked(work func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.checkAlways()
	return work()
}

// probe is a look that fails now and then, in a run with that fault.
func (r *run) probe(name string, look func() error) error {
	if r.FailProbes > 0 && r.chance("probe", name, fmt.Sprint(time.Now().Unix()/5))%100 < uint64(r.FailProbes) {
		return errors.New("the probe of " + name + " has failed")
	}
	return r.locked(look)
}

// UseAPIServer implements engine.World.
func (r *run) UseAPIServer(_ context.Context, hosts state.Hosts) (*state.Host, error) {
	for _, h := range hosts {
		if r.probe(h.Name+"'s API", func() error {
			if m := r.at(h.Address); m != nil && r.apiWorks(m) {
				r.apiServer = m
				return nil
			}
			return errNoAPI
		}) == nil {
			return h, nil
		}
	}
	return nil, errNoAPI
}

var errNoAPI = errors.New("no API server works")

// EtcdHealth implements engine.World.
func (r *run) EtcdHealth(_ context.Context, h *state.Host) (members etcd.Members, err error) {
	err = r.probe(h.Name+"'s etcd", func() error {
		members, err = r.health(r.at(h.Address))
		return err
	})
	return members, err
}

// NodeHealth implements engine.World.
func (r *run) NodeHealth(_ context.Context, h *state.Host) (health state.NodeHealth, _ error) {
	err := r.probe(h.Name+"'s kubelet", func() error {
		m := r.at(h.Address)
		c, err := r.api()
		if err != nil {
			return err
		}
		n, registered := c.nodes[m.Name]
		if !registered || !m.kubeletWorks() || m.isControlPlane() && !r.apiWorks(m) {
			return errors.New("it does not answer")
		}
		health.Node = r.nodeObject(m.data, n)
		return nil
	})
	return health, err
}

// api is the cluster behind the API server that the run uses.
func (r *run) api() (*cluster, error) {
	if r.apiServer == nil || !r.apiWorks(r.apiServer) {
		return nil, errNoAPI
	}
	return r.clusters[r.apiServer.data], nil
}

// Explain implements engine.World.
func (*run) Explain(context.Context, *operation.Operation) string { return "" }

func nameOf(op *operation.Operation) string {
	if op.Host == nil {
		return op.Title
	}
	return op.Host.Name + ": " + op.Title
}

func (r *run) stepOf(op *operation.Operation) step {
	s := step{run: r, op: op}
	if op.Host != nil {
		s.m = r.at(op.Host.Address)
	}
	return s
}

// Pending implements engine.World.
func (r *run) Pending(ctx context.Context, op *operation.Operation) (changes []plan.Change, err error) {
	known, modelled := behaviourOf(op)
	if !modelled {
		return nil, fmt.Errorf("the simulator has no model of %q", op.Title)
	}
	if known.pending == nil {
		return op.Task.Pending(ctx, operation.View{Host: op.Host, Reader: func(*state.Host) host.Reader { return host.Reader{} }})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return known.pending(r.stepOf(op)), nil
}

// Apply implements engine.World. A run that is killed leaves an operation after any of its stages.
func (r *run) Apply(ctx context.Context, op *operation.Operation) error {
	known, _ := behaviourOf(op)
	s, name := r.stepOf(op), r.begin(op)
	defer r.occupy(s.m)()
	if r.strike(name, Before); ctx.Err() != nil {
		return ctx.Err()
	}
	if known.needsAPI {
		// A real client tries again for a while.
		if err := await.Until(ctx, 45*time.Second, func(context.Context) error { return r.locked(s.reachAPI) }); err != nil {
			return err
		}
	}
	for i, stage := range known.stages {
		err := r.locked(func() error {
			if _, throughAPI := op.Task.(operation.APITask); !throughAPI && !known.offHost && s.m != nil && !s.m.up {
				return silent
			}
			return stage(s)
		})
		if err != nil {
			return err
		}
		if uint64(i) == r.chance("stage", name)%uint64(max(1, len(known.stages)-1)) {
			r.strike(name, During)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(r.delay(name) / 10):
		}
	}
	r.strike(name, After)
	return ctx.Err()
}

// begin gives the operation a name of its own among those of the run.
func (r *run) begin(op *operation.Operation) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := nameOf(op)
	for slices.Contains(r.done, name) {
		name += ", again"
	}
	r.done = append(r.done, name)
	return name
}

func (r *run) occupy(m *machine) (release func()) {
	set := func(busy bool) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.busy[m], r.overtaken[m] = busy, false
	}
	set(true)
	return func() { set(false) }
}

// stall is long enough for all that does not wait for an operation to overtake it.
const stall = 3 * time.Minute

// strike has the attempt's fault happen, if this is its moment.
func (r *run) strike(name string, moment Moment) {
	switch {
	case r.At != name || r.Moment != moment:
	case r.Stall:
		time.Sleep(stall)
	case r.Lose == "":
		r.kill()
	default:
		_ = r.locked(func() error {
			r.powerOff(r.named(r.Lose))
			r.overtaken = maps.Clone(r.busy)
			return nil
		})
	}
}

// Await implements engine.World.
func (r *run) Await(ctx context.Context, op *operation.Operation) error {
	s := r.stepOf(op)
	return await.Until(ctx, r.want.Wait, func(context.Context) error { return r.locked(s.condition) })
}
