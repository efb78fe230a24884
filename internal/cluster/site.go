// Package cluster holds the workflows. It looks at the hosts, decides what is safe, and builds the graph of steps.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Site is the file's hosts as one run finds them.
type Site struct {
	file         *spec.File
	distribution distro.Distribution
	secrets      *redact.Set
	// machines are in the file's order.
	machines []*machine

	mu sync.Mutex
	// sponsor is the control-plane host through which api is reached. Both are nil until one has answered.
	sponsor *machine
	api     *kube.Client
}

type machine struct {
	spec.Host
	// connection is nil, and fault says why, when the host could not be reached or surveyed.
	connection *host.Host
	fault      error
	// direct is true when SSH goes to the host's address in the cluster.
	direct bool
	facts  facts.Host
	held   distro.Membership
}

// joined is true also for a node of a cluster that someone else built.
func (m *machine) joined() bool {
	return m.held.State == distro.Member || m.held.State == distro.Foreign && m.facts.Kubelet.Exists
}

func (m *machine) isControlPlane() bool { return m.Role == spec.RoleControlPlane }

// Refusal is findings that stop a workflow before it has changed anything.
type Refusal struct{ Findings rules.Findings }

func (r *Refusal) Error() string { return r.Findings[0].Message }

func refuse(findings ...rules.Finding) error { return &Refusal{rules.Findings(findings).ByCause()} }

// Options are what every workflow needs besides the file.
type Options struct {
	Log     *slog.Logger
	Secrets *redact.Set
	// Parallel bounds the hosts or steps worked on at once.
	Parallel int
}

// Open connects to every host and surveys it. A host that does not answer is for each workflow to judge.
func Open(ctx context.Context, file *spec.File, options Options) (*Site, error) {
	if findings := Unsupported(file); len(findings) > 0 {
		return nil, refuse(findings...)
	}
	config, err := host.LoadConfig()
	if err != nil {
		return nil, err
	}
	site := &Site{file: file, distribution: distributions[file.Kubernetes.Distribution], secrets: options.Secrets}
	var keyring host.Keyring
	var group errgroup.Group
	group.SetLimit(options.Parallel)
	for _, entry := range file.Hosts {
		m := &machine{Host: entry}
		site.machines = append(site.machines, m)
		group.Go(func() error {
			login, err := config.Login(entry)
			m.direct = strings.HasPrefix(login.Address, entry.Address.String()+":")
			var transport host.Transport
			if err == nil {
				transport, err = keyring.Connect(ctx, login)
			}
			if m.fault = err; err == nil {
				m.fault = site.survey(ctx, m, host.New(entry.Name, transport, options.Log))
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		site.Close()
		return nil, err
	}
	return site, nil
}

func (s *Site) survey(ctx context.Context, m *machine, connection *host.Host) (err error) {
	if m.facts, err = facts.Survey(ctx, connection.Reader); err == nil {
		m.held, err = s.distribution.Survey(ctx, connection.Reader)
	}
	if err != nil {
		_, m.facts = connection.Close(), facts.Host{}
		return &host.ConnectError{Reason: fmt.Sprintf("The survey failed: %v.", err), Fix: "Correct that on the host. It needs coreutils, util-linux and iproute2."}
	}
	m.connection = connection
	return nil
}

// Close ends the connections.
func (s *Site) Close() {
	for _, m := range s.machines {
		if m.connection != nil {
			_ = m.connection.Close() // nothing is lost if it is gone already
		}
	}
}

func (s *Site) unreachable() (findings rules.Findings) {
	for i, m := range s.machines {
		if fault, ok := errors.AsType[*host.ConnectError](m.fault); ok {
			findings = append(findings, rules.At(s.file, rules.Error, "host-unreachable", rules.HostSubject(i, "address"), m.Name+": "+fault.Reason, fault.Fix).On(m.Name))
		}
	}
	return findings
}

func (s *Site) memberships() (held []distro.Membership) {
	for _, m := range s.machines {
		held = append(held, m.held)
	}
	return held
}

// controlMembers are the control-plane hosts that answer and hold this cluster.
func (s *Site) controlMembers() (members []*machine) {
	for _, m := range s.machines {
		if m.connection != nil && m.isControlPlane() && m.held.State == distro.Member && m.held.Record.Cluster == s.file.Name {
			members = append(members, m)
		}
	}
	return members
}

// needCluster is for workflows that only use a cluster. They go on without hosts that do not answer.
func (s *Site) needCluster() ([]*machine, error) {
	members := s.controlMembers()
	if len(members) == 0 {
		if findings := append(s.unreachable(), rules.OnMemberships(s.file, s.memberships())...); len(findings) > 0 {
			return nil, refuse(findings...)
		}
		return nil, fmt.Errorf("no host holds the cluster %s yet; 'slipway apply' makes it", s.file.Name)
	}
	if slices.ContainsFunc(members, func(m *machine) bool { return m.held.CA != members[0].held.CA }) {
		return nil, refuse(rules.OnMemberships(s.file, s.memberships())...)
	}
	return members, nil
}
