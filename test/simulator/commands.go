package simulator

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/workflow"
)

// Command is what an operator runs.
type Command struct {
	// Verb is apply, restore, reset, reboot or renew.
	Verb  string
	File  *spec.File
	Hosts []string
	saved *snapshot
}

// snapshot is a backup.
type snapshot struct {
	*backup.Backup
	cluster *cluster
}

// Moment is when in an operation a fault strikes.
type Moment string

// The moments.
const (
	Before Moment = "before"
	During Moment = "during"
	After  Moment = "after"
)

// Attempt is one run of a command, and what goes wrong in it. The zero value has no fault.
type Attempt struct {
	Seed uint64
	// At names an operation. At that Moment the run is killed, or with Lose that host loses its power, or with Stall the operation is slow.
	At     string
	Moment Moment
	Lose   string
	Stall  bool
	// FailProbes is the percentage of looks that fail. MissAPI fails only the look at the API on which the plan rests.
	FailProbes int
	MissAPI    bool
	// Decline has the operator refuse consent.
	Decline bool
	// Rival has a second operator apply the file as it was before.
	Rival bool
	// Pause is the time before the run.
	Pause time.Duration
}

func (a Attempt) String() string {
	text := fmt.Sprintf("a run after %s", a.Pause)
	for _, fault := range []struct {
		has  bool
		text string
	}{
		{a.Rival, "of a second operator, with the earlier file"},
		{a.Decline, "with no consent"},
		{a.FailProbes > 0, fmt.Sprintf("in which %d%% of the probes fail", a.FailProbes)},
		{a.MissAPI, "that takes the API to be down"},
		{a.Stall, fmt.Sprintf("that stalls %s %q", a.Moment, a.At)},
		{a.At != "" && a.Lose == "" && !a.Stall, fmt.Sprintf("killed %s %q", a.Moment, a.At)},
		{a.Lose != "", fmt.Sprintf("that loses %s %s %q", a.Lose, a.Moment, a.At)},
	} {
		if fault.has {
			text += ", " + fault.text
		}
	}
	return text
}

var errDeclined = errors.New("declined")

// Result is how a run went.
type Result struct {
	Err error
	// Changes is the size of its plan, and Done has the operations that began.
	Changes int
	Done    []string
}

// Run does what package cluster does for a command, on the model. It must be called in a bubble of testing/synctest.
func (w *World) Run(ctx context.Context, command Command, attempt Attempt) Result {
	time.Sleep(attempt.Pause)
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	r := &run{
		World: w, Attempt: attempt, file: command.File, applies: command.Verb == "apply", saved: command.saved, kill: kill,
		endsCluster: command.Verb == "restore" || command.Verb == "reset" && len(command.Hosts) == 0,
		wasReady:    map[string]bool{}, restarted: map[string]bool{}, busy: map[*machine]bool{}, overtaken: map[*machine]bool{},
	}
	graph, err := r.plan(ctx, command)
	if err != nil {
		return Result{Err: err}
	}
	r.want, r.withoutAPI = graph.Want, graph.WithoutAPI
	prepared, err := engine.Prepare(ctx, r, graph, 32)
	if err != nil {
		return Result{Err: err}
	}
	approved, err := prepared.Approve(func(loss engine.Loss) error {
		if r.consented = loss.Hosts; attempt.Decline {
			return errDeclined
		}
		return nil
	})
	if err == nil {
		err = approved.Run(ctx, 32, func(*plan.Step, plan.State) {})
	}
	if attempt.Decline && len(r.done) > 0 {
		w.violate("%q ran with no consent", r.done[0])
	}
	return Result{err, prepared.Steps.ChangeCount(), r.done}
}

func (r *run) plan(ctx context.Context, command Command) (operation.Graph, error) {
	r.mu.Lock()
	now := r.surveyAll(r.file)
	r.mu.Unlock()
	options := desired.Options{Wait: 5 * time.Minute, Now: time.Now(), Limit: command.Hosts, Prune: true}
	if command.Verb == "restore" {
		return r.planRestore(now, options)
	}
	want, err := desired.New(now, r.file, r.file.Kubernetes.Version, options)
	if err != nil {
		return operation.Graph{}, err
	}
	switch command.Verb {
	case "reboot":
		return workflow.Reboot(r.lookAtAPI(ctx, now, now.ControlPlane()), want)
	case "renew":
		return workflow.Renew(r.lookAtAPI(ctx, now, now.ControlPlane()), want)
	case "reset":
		return workflow.Reset(r.lookAtAPI(ctx, now, workflow.ScopeOfReset(now, want).APIServers), want)
	}
	if now.Nodes = state.Known(map[string]*corev1.Node{}); now.Exists() {
		if now = r.lookAtAPI(ctx, now, now.ControlPlane()); now.APIIsDown() {
			return operation.Graph{}, errNoAPI
		}
		now = r.visit(now, want.Departures(now).ToVisit(now))
	}
	if want, err = want.WithStack(now, new(artifact.Picker), new(redact.Set)); err != nil {
		return operation.Graph{}, err
	}
	return workflow.Apply(now, want)
}

func (r *run) lookAtAPI(ctx context.Context, now state.Cluster, servers state.Hosts) state.Cluster {
	if len(servers) == 0 {
		return now
	}
	err := await.Until(ctx, observe.APIPatience, func(ctx context.Context) error {
		_, err := r.UseAPIServer(ctx, servers)
		return err
	})
	if err != nil || r.MissAPI {
		now.APIReady = state.Known(false)
		return now
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	now = r.readAPI(now, r.apiServer)
	for name, node := range now.Nodes.OrZero() {
		r.wasReady[name] = state.IsReady(node)
	}
	return now
}

func (r *run) visit(now state.Cluster, entries []spec.Host) state.Cluster {
	r.mu.Lock()
	defer r.mu.Unlock()
	now.Unlisted = slicesx.Map(entries, func(entry spec.Host) *state.Host { return r.survey(r.file, entry) })
	return now
}

func (r *run) planRestore(now state.Cluster, options desired.Options) (operation.Graph, error) {
	former := slicesx.Filter(r.saved.ControlPlane, func(entry spec.Host) bool { return now.Hosts.At(entry.Address) == nil })
	restoration, err := workflow.BeginRestore(r.visit(now, former), r.file, r.saved.Backup, nil)
	if err != nil {
		return operation.Graph{}, err
	}
	want, err := desired.New(restoration.Now, restoration.File, r.saved.Version, options)
	if err == nil {
		want, err = want.WithStack(restoration.Now, new(artifact.Picker), new(redact.Set))
	}
	if err != nil {
		return operation.Graph{}, err
	}
	return restoration.Restore(restoration.Now, want)
}

// Restore gives the command that brings the cluster back to how it is now.
func (w *World) Restore(file *spec.File) Command {
	m := w.at(file.ControlPlanes()[0].Address)
	saved := new(backup.Backup)
	saved.Header = backup.Header{Cluster: file.Name, CA: m.ca, Version: m.apiVersion, Settings: m.record.Settings, ControlPlane: file.ControlPlanes()}
	return Command{Verb: "restore", File: file, saved: &snapshot{saved, w.clusters[m.data].clone()}}
}

// PowerOff stops a host with no warning.
func (w *World) PowerOff(name string) { w.powerOff(w.named(name)) }

// Violations are the broken invariants so far.
func (w *World) Violations() []string { return w.violations }
