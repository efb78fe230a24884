package cluster

import (
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/workflow"
)

// Plan is what brings the site to what the file says. It changes nothing. Its error is a *rules.Refusal when the hosts are not fit for the file.
func (s *Site) Plan(ctx context.Context, request Request) (*Plan, error) {
	if err := workflow.CheckHosts(s.now, s.file, request.Limit); err != nil {
		return nil, err
	}
	version, err := s.versionToApply(request.Supplier)
	if err != nil {
		return nil, err
	}
	if err := s.observeNodes(ctx); err != nil {
		return nil, err
	}
	notes, err := s.observeOwnership(ctx)
	if err != nil {
		return nil, err
	}
	want, findings, err := s.checkedModel(ctx, version, request)
	if err == nil && s.now.Exists() {
		s.now, err = s.hosts.Change(ctx, s.now, want)
	}
	if err != nil {
		return nil, err
	}
	graph, err := s.supplied(ctx, request.Supplier, want, workflow.Apply)
	if err != nil {
		return nil, err
	}
	graph.Notes, graph.Findings = append(notes, graph.Notes...), append(findings, graph.Findings...)
	made, err := newPlan(ctx, s.hosts, graph, request)
	if err == nil {
		made.NewCluster = !s.now.Exists()
	}
	return made, err
}

// observeNodes refuses a version that is too far from what runs.
func (s *Site) observeNodes(ctx context.Context) (err error) {
	// The hosts' own versions are enough to refuse a downgrade, and after a failed upgrade the API may never answer.
	if err := s.checkSkew(ctx); err != nil {
		return err
	}
	if s.now.Exists() {
		// Hosts that have just booted need a while.
		if s.now, err = s.hosts.RequireAPI(ctx, s.now, s.now.ControlPlane(), 2*time.Minute); err != nil {
			return err
		}
	}
	if s.now, err = s.hosts.SettledNodes(ctx, s.now); err != nil {
		return err
	}
	return s.checkSkew(ctx)
}

// checkSkew adds to the refusal of a downgrade how restore gets there.
func (s *Site) checkSkew(ctx context.Context) error {
	findings, wanted := workflow.VersionSkew(s.now, s.file), s.file.Kubernetes.Version
	if newest := s.now.NewestVersion(); len(findings) > 0 && !wanted.Admits(newest) && newest.Compare(wanted) > 0 {
		findings[0].Fix += " " + s.wayBack(ctx, wanted)
	}
	return rules.Refuse(findings...)
}

// checkedModel judges the hosts for a version. It gives the findings that do not stop a run.
func (s *Site) checkedModel(ctx context.Context, version spec.Version, request Request) (desired.Cluster, rules.Findings, error) {
	want, err := desired.New(s.now, s.file, version, request.Options)
	if err != nil {
		return want, nil, err
	}
	findings := s.judgeHosts(ctx, want.Cluster, request, nil).Findings
	if ctx.Err() == nil && findings.HasError() {
		return want, nil, rules.Refuse(findings...)
	}
	return want, findings, ctx.Err()
}
