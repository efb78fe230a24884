package cluster

import (
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/inspect"
)

// Inspect describes the hosts and the cluster, whoever built it, with doctor's findings. It changes nothing.
func (s *Site) Inspect(ctx context.Context, now time.Time) (inspect.Report, error) {
	diagnosis, err := s.Doctor(ctx, Request{Now: now, Probe: true})
	if err != nil {
		return inspect.Report{}, err
	}
	machines := make([]*host.Reader, len(s.machines))
	for i, m := range s.machines {
		if m.connection != nil {
			machines[i] = &m.connection.Reader
		}
	}
	return inspect.Run(ctx, inspect.Target{Site: diagnosis.Site, Findings: diagnosis.Report, Machines: machines, API: s.reader(), Secrets: s.secrets})
}
