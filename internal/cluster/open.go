package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Options are what every workflow needs besides the file.
type Options struct {
	Dialer  *host.Dialer
	Secrets *redact.Set
	// Parallel bounds the hosts or steps worked on at once.
	Parallel int
	// Holder makes this the one run that may change the hosts, and is what others are told of it.
	Holder string
	// Waiting is told what a run waits for before it has a plan. It may be nil, and is called from many goroutines.
	Waiting func(what string)
}

var errMaintenance = errors.New("it is marked as in maintenance")

// Open connects to every host and surveys it. A host that does not answer is for each workflow to judge.
func Open(ctx context.Context, file *spec.File, options Options) (*Site, error) {
	if findings := Unsupported(file); len(findings) > 0 {
		return nil, refuse(findings...)
	}
	s := &Site{file: file, distribution: distributions[file.Kubernetes.Distribution], secrets: options.Secrets, dialer: options.Dialer, holder: options.Holder}
	s.onWait = options.Waiting
	for _, entry := range file.Hosts {
		s.machines = append(s.machines, &machine{Host: entry})
	}
	if err := s.open(ctx, options.Parallel); err != nil {
		s.Close()
		return nil, err
	}
	s.keepPackagedIngress()
	return s, nil
}

func (s *Site) open(ctx context.Context, parallel int) error {
	onAll := func(work func(context.Context, *machine) error) error {
		var group errgroup.Group
		group.SetLimit(parallel)
		for _, m := range s.machines {
			group.Go(func() error { return work(ctx, m) })
		}
		return group.Wait()
	}
	if s.holder == "" {
		return onAll(s.enter)
	}
	if err := onAll(s.connect); err != nil {
		return err
	}
	// Two runs that start together meet on one host first, so that one of them wins.
	var first *machine
	if planes := filter(s.machines, func(m *machine) bool { return m.connection != nil && m.isControlPlane() }); len(planes) > 0 {
		first = slices.MinFunc(planes, func(a, b *machine) int { return a.Address.Compare(b.Address) })
		if err := s.lock(ctx, first); err != nil {
			return err
		}
	}
	return onAll(func(ctx context.Context, m *machine) error {
		if m != first {
			if err := s.lock(ctx, m); err != nil {
				return err
			}
		}
		return s.survey(ctx, m)
	})
}

// enter is connect, lock and survey. Each leaves in the machine's fault what is wrong with that host alone.
func (s *Site) enter(ctx context.Context, m *machine) error {
	if err := s.connect(ctx, m); err != nil {
		return err
	}
	if err := s.lock(ctx, m); err != nil {
		return err
	}
	return s.survey(ctx, m)
}

func (s *Site) connect(ctx context.Context, m *machine) error {
	if m.fault = errMaintenance; !m.Maintenance {
		m.connection, m.fault = s.dialer.Open(ctx, m.Host)
	}
	return ctx.Err()
}

func (s *Site) lock(ctx context.Context, m *machine) error {
	if m.connection == nil || s.holder == "" {
		return nil
	}
	err := m.connection.Lock(ctx, s.holder, func() { s.waiting("a command that an earlier run started on " + m.Name + " to end, such as kubeadm") })
	if err != nil && ctx.Err() == nil && !errors.As(err, new(*host.LockedError)) {
		m.drop("It cannot be locked", err)
		return nil
	}
	return err
}

func (s *Site) survey(ctx context.Context, m *machine) error {
	if m.connection == nil {
		return nil
	}
	var factsErr, heldErr error
	together(func() {
		if m.facts, factsErr = facts.Survey(ctx, m.connection.Reader); factsErr == nil {
			factsErr = m.facts.ExpectDataIn(ctx, m.connection.Reader, s.file.SystemOf(m.Host).DataFolder)
		}
	}, func() { m.held, heldErr = s.distribution.Survey(ctx, m.connection.Reader) })
	err := cmp.Or(factsErr, heldErr)
	if err == nil && m.isControlPlane() {
		err = m.facts.ExpectEtcdIn(ctx, m.connection.Reader, s.distribution.EtcdFolder(&s.file.Cluster, m.held.Record.Settings))
	}
	if err != nil {
		m.drop("The survey failed", err)
	}
	s.presume(m)
	return ctx.Err()
}

func (m *machine) drop(what string, err error) {
	_ = m.connection.Close() // nothing is lost if it is gone already
	*m = machine{Host: m.Host, fault: &host.ConnectError{Reason: fmt.Sprintf("%s: %v.", what, err), Fix: "Correct that on the host. Linux needs bash, coreutils, util-linux and iproute2, and Windows its own PowerShell."}}
}

// visit enters hosts that the file does not list. They log in with the file's key.
func (s *Site) visit(ctx context.Context, entries []spec.Host) ([]*machine, error) {
	var group errgroup.Group
	var visited []*machine
	for _, entry := range entries {
		entry.SSH.IdentityFile = s.file.SSH.IdentityFile
		m := &machine{Host: entry}
		visited = append(visited, m)
		group.Go(func() error { return s.enter(ctx, m) })
	}
	s.visited = append(s.visited, visited...)
	return visited, group.Wait()
}

// Close ends the connections, and so frees the lock.
func (s *Site) Close() {
	for _, m := range slices.Concat(s.machines, s.visited) {
		if m.connection != nil {
			_ = m.connection.Close() // nothing is lost if it is gone already
		}
	}
}
