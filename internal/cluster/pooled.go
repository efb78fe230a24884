package cluster

import (
	"cmp"
	"context"

	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/workflow"
)

// Pooled is a host of the pool for Cluster API. Slipway judges, prepares and wipes it, and its bootstrap data joins it.
type Pooled struct {
	// Host holds the lock until it is closed.
	Host  *host.Host
	Model *model.Cluster

	site *Site
	want desired.Cluster
}

// OpenPooled takes a file of one host. version is zero for a host that is free.
func OpenPooled(ctx context.Context, file *spec.File, version spec.Version, options observe.Options) (*Pooled, error) {
	s, err := Open(ctx, file, options)
	if err != nil {
		return nil, err
	}
	want, err := desired.New(s.now, s.file, version, desired.Options{})
	if err := cmp.Or(s.now.Hosts[0].Fault, err); err != nil {
		s.Close()
		return nil, err
	}
	want.Bootstrapped = true
	return &Pooled{s.hosts.Connection(s.now.Hosts[0]), want.Cluster, s, want}, nil
}

// Facts are those of when it was opened.
func (p *Pooled) Facts() facts.Host { return p.site.now.Hosts[0].Facts }

// Check has the rules of check that one host can answer.
func (p *Pooled) Check(ctx context.Context, request Request) rules.Findings {
	s := p.site
	var found rules.Findings
	if held := s.now.Hosts[0].Membership; held.State != distro.Blank {
		found = append(found, rules.At(s.file, rules.Error, "leftover-cluster", "hosts",
			"It holds a cluster, as it has "+cmp.Or(append(held.Traces, distro.UnfinishedPath)...)+".",
			"Slipway never overwrites one. Remove it with the tool that made it, such as 'slipway reset' or 'kubeadm reset', or reinstall the host."))
	}
	if name := p.Facts().Firewall.Name; name != "" {
		found = append(found, rules.At(s.file, rules.Error, "port-blocked", "hosts",
			name+" is on, and the agent does not know the other hosts that it would have to let in.",
			"Allow all traffic from the pool's hosts, then enrol this one with '--waive port-blocked'."))
	}
	return s.judgeHosts(ctx, p.Model, request, nil, found...).Findings
}

// Prepare plans all that apply does to a host before it joins.
func (p *Pooled) Prepare(ctx context.Context, request Request) (*Plan, error) {
	graph, err := p.site.supplied(ctx, request.Supplier, p.want, workflow.Prepare)
	if err != nil {
		return nil, err
	}
	return newPlan(ctx, p.site.hosts, graph, request)
}

// Wipe plans what reset does to a host. made is what else its bootstrap has left.
func (p *Pooled) Wipe(ctx context.Context, request Request, made ...string) (*Plan, error) {
	return newPlan(ctx, p.site.hosts, workflow.WipePooled(p.site.now, p.want, made), request)
}
