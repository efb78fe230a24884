package cluster

import (
	"cmp"
	"context"
	"errors"

	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/workflow"
)

// want is for the commands that install nothing.
func (s *Site) want(request Request) (desired.Cluster, error) {
	return desired.New(s.now, s.file, s.liveVersion(), request.Options)
}

// Check refuses what it can before the API is waited for.
type Check func(state.Cluster, desired.Cluster) error

// Upkeep plans a workflow that works on the members and installs nothing, such as a reboot.
func (s *Site) Upkeep(ctx context.Context, request Request, check Check, decide workflow.Func) (*Plan, error) {
	want, err := s.want(request)
	if err == nil {
		err = check(s.now, want)
	}
	if err != nil {
		return nil, err
	}
	apiErr := s.useCluster(ctx)
	if apiErr == nil {
		s.now, err = s.hosts.Nodes(ctx, s.now)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	return s.planWith(ctx, request, want, decide, apiErr)
}

// planWith gives apiErr, which says why the API is down, if the workflow cannot do without that.
func (s *Site) planWith(ctx context.Context, request Request, want desired.Cluster, decide workflow.Func, apiErr error) (*Plan, error) {
	graph, err := decide(s.now, want)
	if errors.Is(err, workflow.ErrNeedsAPI) {
		return nil, cmp.Or(apiErr, err)
	} else if err != nil {
		return nil, err
	}
	return newPlan(ctx, s.hosts, graph, request)
}

// Reset plans to take from the hosts that request.Limit names, or from all, what Slipway put there.
func (s *Site) Reset(ctx context.Context, request Request) (*Plan, error) {
	want, err := s.want(request)
	if err == nil {
		err = workflow.CheckReset(s.now, want)
	}
	if err == nil {
		s.now, err = s.hosts.Ledgers(ctx, s.now, want.Selected)
	}
	if err != nil {
		return nil, err
	}
	var apiErr error
	if scope := workflow.ScopeOfReset(s.now, want); len(scope.Hosts) > 0 && len(scope.APIServers) > 0 {
		if s.now, apiErr = s.hosts.RequireAPI(ctx, s.now, scope.APIServers, observe.APIPatience); apiErr == nil {
			s.now, err = s.hosts.Removal(ctx, s.now, scope.Hosts, scope.Everything)
		}
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	return s.planWith(ctx, request, want, workflow.Reset, apiErr)
}
