package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/pki"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/rules"
)

// Certificate is one on a host.
type Certificate struct {
	Host string `json:"host"`
	facts.Certificate
}

// Certificates are those of every host that answers, the soonest to end first. It needs no API.
func (s *Site) Certificates() (list []Certificate, silent rules.Findings, err error) {
	if _, err := s.needCluster(); err != nil {
		return nil, nil, err
	}
	for _, m := range s.machines {
		for _, found := range m.facts.Certificates {
			if !found.NotAfter.IsZero() {
				list = append(list, Certificate{m.Name, found})
			}
		}
	}
	slices.SortStableFunc(list, func(a, b Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	return list, s.unreachable(), nil
}

// Renew plans new certificates, host by host. It does without the API only when an expired certificate shows why that is down.
func (s *Site) Renew(ctx context.Context, request Request) (*Plan, error) {
	g, chosen, err := s.serving(request)
	if err != nil {
		return nil, err
	}
	planes, result := filter(chosen, (*machine).isControlPlane), new(Plan)
	for _, found := range s.controlMembers()[0].facts.Certificates {
		if found.Authority && request.Now.After(found.NotAfter) {
			return nil, fmt.Errorf("the CA %s has expired, and Slipway cannot replace a CA; see 'Manual Rotation of CA Certificates' in Kubernetes' documentation", found.Path)
		}
	}
	var last *plan.Step
	err = s.needAPI(ctx, s.controlMembers(), apiProbePatience)
	serves := err == nil
	switch {
	case serves:
		last, err = g.mayRestart(ctx, planes)
	case ctx.Err() == nil && slices.ContainsFunc(s.controlMembers(), func(m *machine) bool { return m.hasExpired("", request.Now) }):
		err, result.Notes = nil, append(result.Notes, "Certificates have expired and the API does not answer, so only etcd's quorum is checked between hosts.")
	}
	if err != nil {
		return nil, err
	}
	cluster, err := s.model(s.liveVersion())
	if err != nil {
		return nil, err
	}
	if serves && cluster.SignedKubelets {
		last = g.approve(chosen, false, last)
	}
	for _, m := range planes {
		if last = g.relogin(m, last); serves {
			last = g.stepBack(m, last)
		} else {
			last = g.spareQuorumIfAny(m, last)
		}
		if last = g.onHost(m, "Renew the certificates", s.distribution.Renew(m.held), last); serves {
			last = g.gate(m, nil, last)
		}
		last = g.resume(m, last)
	}
	last = g.Add(plan.Step{Title: "Wait for the API", Explain: g.explain(s.controlMembers()[0]), Await: func(ctx context.Context) error {
		return s.findSponsor(ctx, request.Wait, s.controlMembers())
	}}, last)
	for _, m := range chosen {
		renewed := last
		if m.isWorker() {
			renewed = g.relogin(m, last)
		}
		if !serves && cluster.SignedKubelets {
			renewed = g.approve([]*machine{m}, true, renewed)
		}
		if renewed != last || !serves {
			g.gate(m, nil, renewed)
		}
	}
	return g.finish(ctx, result)
}

// apiProbePatience outlasts an election in etcd and the restart of an API server.
const apiProbePatience = 30 * time.Second

// hasExpired looks at the certificates that have part in their path.
func (m *machine) hasExpired(part string, now time.Time) bool {
	return slices.ContainsFunc(m.facts.Certificates, func(c facts.Certificate) bool {
		return strings.Contains(c.Path, part) && !c.NotAfter.IsZero() && now.After(c.NotAfter)
	})
}

// spareQuorumIfAny holds a restart back while etcd needs the host. etcd may well work when only a client's certificate has expired.
func (g *graph) spareQuorumIfAny(m *machine, after *plan.Step) *plan.Step {
	if g.site.outline().NoEtcd {
		return after
	}
	return g.Add(plan.Step{Host: m.Name, Title: "Make sure of the quorum", Await: func(ctx context.Context) error {
		return await.Until(ctx, g.request.Wait, func(ctx context.Context) error {
			return mayStopWithoutAPI(m, g.site.controlMembers(), g.request.Now, func(asked *machine) (etcd.Members, error) {
				return etcd.WithHealth(ctx, asked.connection.Reader)
			})
		})
	}}, after)
}

// mayStopWithoutAPI asks each host's etcd until one answers. If none does, only expired certificates show that there is no quorum to lose.
func mayStopWithoutAPI(m *machine, planes []*machine, now time.Time, ask func(*machine) (etcd.Members, error)) error {
	var faults []error
	for _, asked := range planes {
		members, err := ask(asked)
		if err == nil {
			return members.MayStop(m.Address)
		}
		faults = append(faults, fmt.Errorf("%s: %w", asked.Name, err))
	}
	expired := filter(planes, func(plane *machine) bool { return plane.hasExpired("/etcd/", now) })
	if slices.Contains(expired, m) || 2*len(expired) >= len(planes) {
		return nil
	}
	return fmt.Errorf("etcd's certificates are valid and no member says whether it can spare %s; run 'slipway doctor'\n%w", m.Name, errors.Join(faults...))
}

// relogin gives after itself for a kubelet whose certificate has a month left, as that renews it by itself.
func (g *graph) relogin(m *machine, after *plan.Step) *plan.Step {
	const month, year = 30 * 24 * time.Hour, 365 * 24 * time.Hour
	path := g.site.distribution.Layout().KubeletLogin
	if slices.ContainsFunc(m.facts.Certificates, func(c facts.Certificate) bool { return c.Path == path && c.NotAfter.Sub(g.request.Now) > month }) {
		return after
	}
	return g.onHost(m, "Renew the kubelet's certificate", g.site.distribution.Relogin(func(ctx context.Context) (pki.Pair, error) {
		return g.site.issue(ctx, "system:node:"+m.Name, "system:nodes", time.Now().Add(year))
	}), after)
}

func (s *Site) issue(ctx context.Context, user, group string, until time.Time) (pki.Pair, error) {
	ca, err := s.distribution.Authority(ctx, s.controlMembers()[0].connection.Reader)
	if err != nil {
		return pki.Pair{}, err
	}
	return ca.Issue(user, group, until)
}

// signKubelets gives nil where the kubelets sign their own certificates.
func (g *build) signKubelets(machines []*machine, starting bool, after ...*plan.Step) *plan.Step {
	if !g.cluster.SignedKubelets {
		return nil
	}
	return g.approve(machines, starting, after...)
}

func (g *graph) approve(machines []*machine, starting bool, after ...*plan.Step) *plan.Step {
	task := kube.Serving{Nodes: map[string]netip.Addr{}, Starting: starting, Wait: g.request.Wait}
	for _, m := range machines {
		task.Nodes[m.Name] = m.Address
	}
	return g.inCluster("Approve the kubelets' certificates", task, nil, after...)
}
