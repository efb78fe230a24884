package cluster

import (
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/inspect"
)

// Inspect describes the hosts and the cluster, whoever built it, with doctor's findings. It changes nothing.
func (s *Site) Inspect(ctx context.Context, now time.Time) (inspect.Report, error) {
	diagnosis, err := s.Doctor(ctx, Request{Options: desired.Options{Now: now}, Probe: true})
	if err != nil {
		return inspect.Report{}, err
	}
	machines := make([]*host.Reader, len(s.now.Hosts))
	for i, h := range s.now.Hosts {
		if h.Answers() {
			machines[i] = new(s.hosts.Reader(h))
		}
	}
	return inspect.Run(ctx, inspect.Target{Site: diagnosis.Site, Findings: diagnosis.Report, Machines: machines, API: s.hosts.API(), Secrets: s.hosts.Secrets})
}
