package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Request is what to plan for, besides the file.
type Request struct {
	Source    artifact.Source
	Manifests []manifest.Object
	// Wait is how long a workload may take to start.
	Wait     time.Duration
	Parallel int
	Now      time.Time
	// Probe also sends test traffic between the hosts.
	Probe bool
}

// Plan is an inspected graph that brings the site to what the file says.
type Plan struct {
	Graph *plan.Graph
	// Findings are those that did not stop it.
	Findings rules.Findings
	Version  spec.Version
	// NewCluster is true when it would make new keys and a new etcd.
	NewCluster bool

	request Request
	tasks   map[*plan.Step]node.Task
}

// Plan changes nothing. Its error is a *Refusal when the hosts are not fit for the file.
func (s *Site) Plan(ctx context.Context, request Request) (*Plan, error) {
	// A host that does not answer may hold the only copy of the cluster.
	if findings := s.unreachable(); len(findings) > 0 {
		return nil, refuse(findings...)
	}
	if findings := rules.OnMemberships(s.file, s.memberships()); len(findings) > 0 {
		return nil, refuse(findings...)
	}
	result := &Plan{request: request, NewCluster: len(s.controlMembers()) == 0}
	var err error
	if result.Version, err = s.version(ctx, request.Source); err != nil {
		return nil, err
	}
	cluster, err := s.model(result.Version)
	if err != nil {
		return nil, err
	}
	if result.Findings = s.judgeHosts(ctx, cluster, request, nil).Findings; ctx.Err() != nil {
		return nil, ctx.Err()
	} else if result.Findings.HasError() {
		return nil, refuse(result.Findings...)
	}

	picker := &artifact.Picker{Source: request.Source, Versions: map[spec.Component]spec.Version{spec.ComponentKubernetes: result.Version}}
	maps.Copy(picker.Versions, s.file.Versions)
	graph, err := s.build(ctx, cluster, picker, request)
	// What is missing from the source is the cause of whatever else went wrong.
	if err := cmp.Or(picker.Err(), err); err != nil {
		return nil, err
	}
	if err := s.sameSettings(graph.installer.Settings()); err != nil {
		return nil, err
	}
	result.Graph, result.tasks = &graph.Graph, graph.tasks
	return result, result.Graph.Inspect(ctx, request.Parallel)
}

// version is the live cluster's, else the file's, else the source's.
func (s *Site) version(ctx context.Context, source artifact.Source) (spec.Version, error) {
	wanted, members := s.file.Kubernetes.Version, s.controlMembers()
	if len(members) == 0 {
		component, err := source.Component(spec.ComponentKubernetes, wanted)
		return component.Version, err
	}
	// Hosts that have just booted need a while.
	if err := s.needAPI(ctx, members, 2*time.Minute); err != nil {
		return spec.Version{}, err
	}
	live, err := s.reader().Version(ctx)
	if findings := s.versionChange(live); err == nil && len(findings) > 0 {
		err = refuse(findings...)
	}
	return live, err
}

func (s *Site) versionChange(live spec.Version) rules.Findings {
	wanted := s.file.Kubernetes.Version
	if findings := rules.OnVersionChange(s.file, live); len(findings) > 0 || wanted.IsZero() || wanted == live {
		return findings
	}
	return rules.Findings{rules.At(s.file, rules.Error, "not-supported", "kubernetes.version",
		fmt.Sprintf("The cluster runs %s, and this Slipway cannot take it to %s.", live, wanted), fmt.Sprintf("Write %s, or leave the version out.", live))}
}

// sameSettings refuses a change that would reach only the hosts that join from now on.
func (s *Site) sameSettings(wanted string) error {
	for _, m := range s.controlMembers() {
		if applied := m.held.Record.Settings; applied != wanted {
			return refuse(rules.At(s.file, rules.Error, "not-supported", "kubernetes",
				"The control plane's settings differ from those that "+m.Name+" was set up with, and this Slipway cannot change them on a live cluster:\n"+changedKeys(applied, wanted),
				"Put the file back as it was, and use the bundle that the cluster was made with."))
		}
	}
	return nil
}

// changedKeys is a diff without the values that are gone from the file, as one of them may be a secret that this run does not know.
func changedKeys(applied, wanted string) (text string) {
	for line := range strings.Lines(node.Diff(applied, wanted)) {
		if key, _, isPair := strings.Cut(line, ": "); strings.HasPrefix(line, "-") {
			line = "-  …\n"
			if isPair {
				line = key + ": …\n"
			}
		}
		if strings.HasPrefix(line, "-") || strings.HasPrefix(line, "+") {
			text += line
		}
	}
	return text
}

// Run does the plan. It first reads through all that it will send, so that a damaged bundle changes no host.
func (p *Plan) Run(ctx context.Context, observe plan.Observer) error {
	var blobs []artifact.Blob
	for step, task := range p.tasks {
		carrier, carries := task.(node.Carrier)
		if !carries || len(step.Changes()) == 0 {
			continue
		}
		carried, err := carrier.Blobs()
		if err != nil {
			return err
		}
		blobs = append(blobs, carried...)
	}
	if err := artifact.Check(p.request.Source, blobs); err != nil {
		return err
	}
	return p.Graph.Run(ctx, p.request.Parallel, observe)
}
