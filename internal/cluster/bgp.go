package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

func (s *Site) routers() (routers []spec.Peer) {
	if len(s.file.LoadBalancer.Pools) > 0 {
		routers = s.file.LoadBalancer.BGP.Peers
	}
	if s.file.Network.CNI == spec.CNICalico {
		routers = slices.Concat(routers, s.file.Network.Calico.BGP.Peers)
	}
	return routers
}

// sessions goes by each host's connections, as traffic that starts on a node reaches a pool with no router's help.
func (s *Site) sessions(ctx context.Context) (string, error) {
	hosts := s.now.Hosts.Where((*state.Host).Answers)
	faults := make([]error, len(hosts))
	var running sync.WaitGroup
	for i, h := range hosts {
		running.Go(func() {
			answers, err := s.hosts.Reader(h).Look(ctx, host.AskBGP)
			for _, router := range s.routers() {
				if err == nil && !facts.HasSession(answers[host.AskBGP], router.Address) {
					err = fmt.Errorf("it has no session with %s; the router must have %s as a neighbour, with the file's AS numbers and password",
						router.Address, h.Address)
				}
			}
			if err != nil {
				faults[i] = fmt.Errorf("%s: %w", h.Name, err)
			}
		})
	}
	running.Wait()
	return fmt.Sprintf("every router has a session with each of %d nodes", len(hosts)), cmp.Or(faults...)
}
