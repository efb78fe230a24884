// Package enroll puts the agent on hosts, and gives each a credential of its own.
package enroll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	netutils "k8s.io/utils/net"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/capi/agent"
	"github.com/slipway-k8s/slipway/internal/capi/api"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Enrolment is one run over some hosts.
type Enrolment struct {
	Rights
	// Settings are those that all the hosts share.
	Settings agent.Settings
	// Bundles are files of this machine. Programs is the folder of a release, or empty for the program that runs.
	Bundles  []string
	Programs string
	Dialer   *host.Dialer
	Secrets  *redact.Set

	mu      sync.Mutex
	digests map[string]digest.Digest
	// names has the address that took each name.
	names map[string]string
}

// Result is how one host has fared. State is empty when it was not enrolled.
type Result struct {
	Target  string    `json:"target"`
	Name    string    `json:"name,omitempty"`
	Address string    `json:"address,omitempty"`
	State   api.State `json:"state,omitempty"`
	Message string    `json:"message,omitempty"`
}

// Run takes hosts of which only SSH and perhaps the name is known. One that fails stops no other.
func (e *Enrolment) Run(ctx context.Context, targets []spec.Host) ([]Result, error) {
	if err := e.checkServer(ctx); err != nil {
		return nil, err
	}
	return e.each(ctx, targets, e.enrol)
}

func (e *Enrolment) each(ctx context.Context, targets []spec.Host, work func(context.Context, spec.Host) (*api.ByoHost, error)) ([]Result, error) {
	e.digests, e.names = map[string]digest.Digest{}, map[string]string{}
	results := make([]Result, len(targets))
	var group errgroup.Group
	group.SetLimit(32)
	for i, target := range targets {
		group.Go(func() error {
			results[i].Target = target.SSH.Address
			if own, err := work(ctx, target); err != nil {
				results[i].Message = err.Error()
			} else {
				results[i] = Result{target.SSH.Address, own.Name, own.Status.Address, own.Status.State, own.Status.Message}
			}
			return ctx.Err()
		})
	}
	return results, group.Wait()
}

func (e *Enrolment) checkServer(ctx context.Context) error {
	server, err := url.Parse(e.Settings.Server)
	if err != nil || server.Scheme != "https" || server.Hostname() == "localhost" || netutils.ParseIPSloppy(server.Hostname()).IsLoopback() {
		return fmt.Errorf("hosts cannot reach the API at %q; give an https address that they can with --server", e.Settings.Server)
	}
	// A provider that cannot release a host would never get it back from this agent.
	trial := &api.ByoHost{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, GenerateName: "trial-"}, Spec: api.HostSpec{Released: "trial"}}
	switch err = e.API.Create(ctx, trial, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict)); {
	case meta.IsNoMatchError(err):
		return errors.New("the cluster has no kind ByoHost; run 'clusterctl init --infrastructure slipway' first")
	case apierrors.IsBadRequest(err):
		return fmt.Errorf("the cluster's provider does not take this Slipway's ByoHost; upgrade it with 'clusterctl upgrade apply' first: %w", err)
	}
	return err
}

func (e *Enrolment) enrol(ctx context.Context, target spec.Host) (*api.ByoHost, error) {
	machine, err := e.Dialer.Open(ctx, spec.Host{Name: target.SSH.Address, SSH: target.SSH})
	if err != nil {
		return nil, err
	}
	defer machine.Close()
	found, err := facts.Survey(ctx, machine.Reader)
	if err != nil {
		return nil, err
	}
	if len(found.Addresses) == 0 || found.Platform() == "" {
		return nil, errors.New("it needs Linux with systemd and an IPv4 address, on x86-64 or arm64")
	}
	settings := e.Settings
	settings.Name, settings.Address = cmp.Or(target.Name, found.ShortName()), found.MainAddress(target.SSH.Address)
	if err := e.reserve(ctx, settings); err != nil {
		return nil, err
	}
	if err := e.copyAll(ctx, machine, found.Platform(), settings); err != nil {
		return nil, err
	}
	return e.connect(ctx, machine, settings.Name, target.SSH)
}

// connect has the agent log in with the settings that it now has.
func (e *Enrolment) connect(ctx context.Context, machine *host.Host, name string, login spec.SSH) (*api.ByoHost, error) {
	own, err := e.invite(ctx, machine, name)
	if err != nil {
		return nil, err
	}
	// The agent cannot change those of a host that was enrolled before.
	patch := client.MergeFrom(own.DeepCopy())
	own.Labels = labels.Merge(own.Labels, e.Settings.Labels)
	metav1.SetMetaDataAnnotation(&own.ObjectMeta, api.SSHAnnotation, targetOf(login))
	return own, errors.Join(e.Tie(ctx, own), e.API.Patch(ctx, own, patch))
}

// reserve refuses a name that is another machine's.
func (e *Enrolment) reserve(ctx context.Context, settings agent.Settings) error {
	const fix = "; give it a name of its own, as in NAME=HOST"
	name, address, own := settings.Name, settings.Address.String(), new(api.ByoHost)
	if _, err := settings.File(nil); err != nil || name == "localhost" {
		return fmt.Errorf("%q cannot be a node's name%s", name, fix)
	}
	if err := e.API.Get(ctx, client.ObjectKey{Namespace: e.Namespace, Name: name}, own); client.IgnoreNotFound(err) != nil {
		return err
	}
	if other := own.Status.Address; other != "" && other != address {
		return fmt.Errorf("the ByoHost %s is at %s%s, or delete that", name, other, fix)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if other := e.names[name]; other != "" {
		return fmt.Errorf("this run enrols %s as %s already%s", other, name, fix)
	}
	e.names[name] = address
	return nil
}

// invite starts the agent, and returns once that has reported with its own credential.
func (e *Enrolment) invite(ctx context.Context, machine *host.Host, name string) (own *api.ByoHost, err error) {
	defer func() { err = errors.Join(err, e.Withdraw(context.WithoutCancel(ctx), name)) }()
	token, err := e.Invite(ctx, name)
	if e.Secrets.Add(token); err == nil {
		err = machine.WriteText(ctx, agent.InvitationPath, 0o600, token)
	}
	if err == nil {
		err = machine.RunAll(ctx, start)
	}
	if err != nil {
		return nil, err
	}
	key, own := client.ObjectKey{Namespace: e.Namespace, Name: name}, new(api.ByoHost)
	// Any later heartbeat is the new agent's.
	if err := client.IgnoreNotFound(e.API.Get(ctx, key, own)); err != nil {
		return nil, err
	}
	earlier := own.Status.Heartbeat
	err = await.Until(ctx, 2*time.Minute, func(ctx context.Context) error {
		if err := e.API.Get(ctx, key, own); err != nil || !own.Status.Heartbeat.Equal(&earlier) {
			return err
		}
		return errors.New("there is no heartbeat")
	})
	if err != nil {
		return nil, fmt.Errorf("its agent has not reported %w; check that it can reach %s\n%s",
			err, e.Settings.Server, strings.TrimSpace(node.Journal(ctx, machine.Reader, unitName)))
	}
	return own, nil
}
