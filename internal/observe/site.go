// Package observe connects to the hosts, locks them, and reads the hosts, etcd and the API into a state.Cluster. It changes nothing.
package observe

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Options are what a Site needs besides the file.
type Options struct {
	Dialer  *host.Dialer
	Secrets *redact.Set
	// Parallel bounds the hosts worked on at once.
	Parallel int
	// Holder makes this the one run that may change the hosts, and is what others are told of it.
	Holder string
	// Waiting is told what a run waits for before it has a plan. It may be nil, and is called from many goroutines.
	Waiting func(what string)
}

// Site is one run's connections to the hosts and the API.
type Site struct {
	Distribution distro.Distribution
	Secrets      *redact.Set

	file    *spec.File
	options Options

	mu          sync.Mutex
	connections map[netip.Addr]*host.Host
	// apiHost is the control-plane host through which api is reached. Both are nil until one has answered.
	apiHost *state.Host
	api     *kube.Client
}

func newSite(file *spec.File, options Options) *Site {
	return &Site{
		Distribution: parts.DistributionOf(&file.Cluster), Secrets: options.Secrets, file: file, options: options,
		connections: map[netip.Addr]*host.Host{},
	}
}

// OfAPI is a Site with no hosts.
func OfAPI(api *kube.Client) *Site { return &Site{api: api} }

// Open connects to every host and surveys it. A host that does not answer is for each workflow to judge.
func Open(ctx context.Context, file *spec.File, options Options) (*Site, state.Cluster, error) {
	s, now := newSite(file, options), state.Cluster{Name: file.Name}
	for _, entry := range file.Hosts {
		now.Hosts = append(now.Hosts, &state.Host{Host: entry})
	}
	if err := s.open(ctx, now.Hosts); err != nil {
		s.Close()
		return nil, now, err
	}
	return s, now.WithSettings(s.Distribution, ""), nil
}

func (s *Site) open(ctx context.Context, hosts state.Hosts) error {
	if s.options.Holder == "" {
		return s.onEach(ctx, hosts, s.enter)
	}
	if err := s.onEach(ctx, hosts, s.connect); err != nil {
		return err
	}
	// Two runs that start together meet on one host first, so that one of them wins.
	var first *state.Host
	if answering := hosts.Where((*state.Host).IsControlPlane).Where((*state.Host).Answers); len(answering) > 0 {
		first = slices.MinFunc(answering, func(a, b *state.Host) int { return a.Address.Compare(b.Address) })
		if err := s.lock(ctx, first); err != nil {
			return err
		}
	}
	return s.onEach(ctx, hosts, func(ctx context.Context, h *state.Host) error {
		if h != first {
			if err := s.lock(ctx, h); err != nil {
				return err
			}
		}
		return s.survey(ctx, h)
	})
}

func (s *Site) onEach(ctx context.Context, hosts state.Hosts, work func(context.Context, *state.Host) error) error {
	var group errgroup.Group
	group.SetLimit(max(1, s.options.Parallel))
	for _, h := range hosts {
		group.Go(func() error { return work(ctx, h) })
	}
	return group.Wait()
}

// enter is connect, lock and survey. Each leaves in the host's Fault what is wrong with that host alone.
func (s *Site) enter(ctx context.Context, h *state.Host) error {
	if err := s.connect(ctx, h); err != nil {
		return err
	}
	if err := s.lock(ctx, h); err != nil {
		return err
	}
	return s.survey(ctx, h)
}

func (s *Site) connect(ctx context.Context, h *state.Host) error {
	if h.Maintenance {
		h.Fault = state.ErrMaintenance
		return nil
	}
	connection, err := s.options.Dialer.Open(ctx, h.Host)
	if h.Fault = err; err == nil {
		s.replace(h, connection)
	}
	return ctx.Err()
}

func (s *Site) lock(ctx context.Context, h *state.Host) error {
	if !h.Answers() || s.options.Holder == "" {
		return nil
	}
	err := s.Connection(h).Lock(ctx, s.options.Holder, func() {
		s.waiting("a command that an earlier run started on " + h.Name + " to end, such as kubeadm")
	})
	if err != nil && ctx.Err() == nil && !errors.As(err, new(*host.LockedError)) {
		s.drop(h, "It cannot be locked", err)
		return nil
	}
	return err
}

func (s *Site) survey(ctx context.Context, h *state.Host) error {
	if !h.Answers() {
		return nil
	}
	machine := s.Reader(h)
	err := node.Together(func() (err error) {
		if h.Facts, err = facts.Survey(ctx, machine); err != nil {
			return err
		}
		return h.Facts.ExpectDataIn(ctx, machine, s.file.SystemOf(h.Host).DataFolder)
	}, func() (err error) {
		h.Membership, err = s.Distribution.Survey(ctx, machine)
		return err
	})
	if err == nil && h.RunsEtcd() {
		err = h.Facts.ExpectEtcdIn(ctx, machine, s.Distribution.EtcdFolder(&s.file.Cluster, h.Membership.Record.Settings))
	}
	if err != nil {
		s.drop(h, "The survey failed", err)
	}
	s.expectAdoption(h)
	return ctx.Err()
}

// expectAdoption takes a node that another tool made for the member that the file says it is. Ownership then holds that against its Node.
func (s *Site) expectAdoption(h *state.Host) {
	if h.Adopting = s.file.Adopt && h.Membership.Adoptable && h.IsLinux(); h.Adopting {
		h.Membership.State, h.Membership.Adopted = distro.Member, true
		h.Membership.Record = distro.Record{
			APIVersion: distro.RecordFormat, Distribution: s.file.Kubernetes.Distribution, Cluster: s.file.Name,
			Node: h.Name, Address: h.Address, Role: h.Role, Adopted: true,
		}
	}
}

func (s *Site) drop(h *state.Host, what string, err error) {
	s.replace(h, nil)
	*h = state.Host{Host: h.Host, Fault: &host.ConnectError{
		Reason: fmt.Sprintf("%s: %v.", what, err),
		Fix:    "Correct that on the host. Linux needs bash, coreutils, util-linux and iproute2, and Windows its own PowerShell.",
	}}
}

// replace closes a host's connection, if it has one, and gives it another or nil.
func (s *Site) replace(h *state.Host, connection *host.Host) {
	if old := s.Connection(h); old != nil {
		_ = old.Close() // nothing is lost if it is gone already
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.connections[h.Address] = connection
}

// Visit surveys hosts that the file does not list, as the state's Unlisted. They log in with the file's key.
func (s *Site) Visit(ctx context.Context, now state.Cluster, entries []spec.Host) (state.Cluster, error) {
	now.Unlisted = nil
	for _, entry := range entries {
		if entry.SSH.IdentityFile = s.file.SSH.IdentityFile; now.Unlisted.At(entry.Address) == nil {
			now.Unlisted = append(now.Unlisted, &state.Host{Host: entry})
		}
	}
	return now, s.onEach(ctx, now.Unlisted, s.enter)
}

// Reconnect gives a host a new connection and lock, once it is ready. That may be nil.
func (s *Site) Reconnect(ctx context.Context, h *state.Host, wait time.Duration, ready func(context.Context, host.Reader) error) error {
	_ = s.Connection(h).Close()
	return await.Until(ctx, wait, func(ctx context.Context) error {
		connection, err := s.options.Dialer.Open(ctx, h.Host)
		if err != nil {
			return err
		}
		if ready != nil {
			err = ready(ctx, connection.Reader)
		}
		if err == nil {
			err = connection.Lock(ctx, s.options.Holder, func() {})
		}
		if err != nil {
			_ = connection.Close()
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.connections[h.Address] = connection
		return nil
	})
}

// Connection is nil for a host that does not answer.
func (s *Site) Connection(h *state.Host) *host.Host {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connections[h.Address]
}

// Connections has one for each host, which may be nil.
func (s *Site) Connections(hosts state.Hosts) []*host.Host { return slicesx.Map(hosts, s.Connection) }

// Reader is for a host that answers.
func (s *Site) Reader(h *state.Host) host.Reader { return s.Connection(h).Reader }

// Explain says why Kubernetes does not work on a host.
func (s *Site) Explain(ctx context.Context, h *state.Host) string {
	return s.Distribution.Explain(ctx, s.Reader(h))
}

// Ledgers adds the files that Slipway has written on some hosts.
func (s *Site) Ledgers(ctx context.Context, now state.Cluster, hosts state.Hosts) (state.Cluster, error) {
	var mu sync.Mutex
	now.Ledgers = map[string][]string{}
	return now, s.onEach(ctx, hosts.Where((*state.Host).Answers), func(ctx context.Context, h *state.Host) error {
		written, err := node.Written(ctx, s.Reader(h))
		if err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
		mu.Lock()
		defer mu.Unlock()
		now.Ledgers[h.Name] = written
		return nil
	})
}

// waiting tells the user what a pause before the plan is for. what completes "Waiting for".
func (s *Site) waiting(what string) {
	if s.options.Waiting != nil {
		s.options.Waiting(what)
	}
}

// Close ends the connections, and so frees the lock.
func (s *Site) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, connection := range s.connections {
		if connection != nil {
			_ = connection.Close() // nothing is lost if it is gone already
		}
	}
}
