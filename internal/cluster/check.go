package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/workflow"
)

// Check says whether apply could go ahead. It changes nothing and downloads nothing.
func (s *Site) Check(ctx context.Context, request Request) (rules.Report, error) {
	found := slices.Concat(s.now.Unreachable(s.file), rules.OnMemberships(s.file, s.now.Memberships()))
	planes := s.hosts.DownAPIServers(ctx, s.now.ControlPlane())
	var err error
	if s.now, err = s.hosts.Nodes(ctx, s.now); err != nil {
		return rules.Report{}, err
	}
	version, err := s.versionToCheck(request.Supplier)
	if err != nil {
		return rules.Report{}, err
	}
	if s.hosts.API() != nil {
		// One API server is enough for apply, and doctor speaks of the others.
		planes = nil
		found = append(found, workflow.VersionSkew(s.now, s.file)...)
		if _, err := s.observeOwnership(ctx); err != nil {
			return rules.Report{}, err
		}
	}
	cluster, err := desired.Model(s.now, s.file, version)
	if err != nil {
		return rules.Report{}, err
	}
	request.Probe = true
	report := s.judgeHosts(ctx, cluster, request, planes, found...)
	if version.IsZero() {
		report.Skipped = append(report.Skipped, s.skippedWithoutVersion(ctx, *cluster, request, report.Findings)...)
	}
	return report, ctx.Err()
}

// versionToCheck is the one that apply will install. With no bundle it stays as open as the file leaves it, since apply may get one.
func (s *Site) versionToCheck(supplier artifact.Supplier) (spec.Version, error) {
	_, isBundle := supplier.(*artifact.Bundle)
	if isBundle || s.runsFileVersion() {
		if err := s.pinKubernetes(supplier); err != nil {
			return spec.Version{}, err
		}
	}
	switch {
	case s.now.Exists():
		return s.liveVersion(), nil
	case isBundle:
		return supplier.Kubernetes(releaseOf(s.file), s.file.Kubernetes.Version)
	}
	return s.file.Kubernetes.Version, nil
}

// skippedWithoutVersion names the rules that would find more, if apply got no bundle either.
func (s *Site) skippedWithoutVersion(ctx context.Context, cluster model.Cluster, request Request, found rules.Findings) []facts.Skip {
	var err error
	if cluster.Version, err = request.Supplier.Kubernetes(releaseOf(s.file), spec.Version{}); err != nil {
		return nil
	}
	request.Probe = false
	var names []string
	for _, finding := range s.judgeHosts(ctx, &cluster, request, nil).Findings {
		if !slices.Contains(names, finding.Rule) && !slices.ContainsFunc(found, func(f rules.Finding) bool { return f.Rule == finding.Rule }) {
			names = append(names, finding.Rule)
		}
	}
	if len(names) == 0 {
		return nil
	}
	const reason = "the version is open, and the default of %s would not pass; set kubernetes.version, or give check the --bundle that apply will get"
	return []facts.Skip{facts.Skipping(fmt.Sprintf(reason, cluster.Version), names...)}
}

// judgeHosts is the check that comes before a plan.
func (s *Site) judgeHosts(ctx context.Context, cluster *model.Cluster, request Request, planes []rules.DownAPIServer, found ...rules.Finding) rules.Report {
	site := rules.Site{
		Input: rules.Input{File: s.file, Objects: request.Objects, Now: request.Now}, Cluster: cluster, DownAPIServers: planes, Found: found, Applying: true,
		Managed: s.now.IsManaged(),
	}
	if s.file.Kubernetes.Version.IsZero() && !cluster.Version.IsZero() {
		site.Found = append(site.Found, rules.OnVersion(s.file, cluster.Version, request.Now)...)
		if !s.restored {
			site.Found = append(site.Found, rules.OnPatchesFor(s.file, cluster.Version)...)
		}
	}
	if request.Probe {
		round := probe.Start(ctx, cluster, s.hosts.Connections(s.now.Hosts))
		together(func() { round.Shared(ctx, site.Layer2Pools()) }, func() { round.Paths(ctx, nil) }, func() { round.Disks(ctx) })
		site.Traffic = round.End()
		if len(site.Traffic.Blocked) > 0 {
			site.KnownNodes, _ = s.hosts.API().Nodes(ctx) // without them, what the probes found stands
		}
	}
	return rules.OnSite(site)
}
