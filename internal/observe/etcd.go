package observe

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Etcd is the datastore as one control-plane host reaches it.
func (s *Site) Etcd(h *state.Host) etcd.Datastore {
	return etcd.On(s.Connection(h), s.Distribution.EtcdAccess(h.Membership.Record.Settings, h.Address))
}

// EtcdStatus has, by host name, each member that answers. It fails when there are members and none does.
func (s *Site) EtcdStatus(ctx context.Context, now state.Cluster) (map[string]facts.EtcdStatus, error) {
	statuses := map[string]facts.EtcdStatus{}
	var faults []error
	var mu sync.Mutex
	var running sync.WaitGroup
	for _, h := range now.EtcdHosts() {
		running.Go(func() {
			status, err := s.Etcd(h).Status(ctx)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				faults = append(faults, fmt.Errorf("%s: %w", h.Name, err))
			} else {
				statuses[h.Name] = status
			}
		})
	}
	if running.Wait(); len(statuses) > 0 {
		return statuses, nil
	}
	return statuses, errors.Join(faults...)
}

// EtcdMembers adds the members, unless they are not Slipway's to judge.
func (s *Site) EtcdMembers(ctx context.Context, now state.Cluster) (state.Cluster, error) {
	if now.Outline.OutsideEtcd || now.ControlPlane().Any((*state.Host).IsAdopting) {
		return now, nil
	}
	h, _ := s.APIServer()
	members, err := s.Etcd(h).Members(ctx)
	now.EtcdMembers = state.Known(members)
	return now, err
}

// EtcdHealth adds how each member is. It takes some seconds when one is down.
func (s *Site) EtcdHealth(ctx context.Context, now state.Cluster) (state.Cluster, error) {
	if now.Outline.NoEtcd {
		return now, nil
	}
	h, _ := s.APIServer()
	members, err := s.Etcd(h).Health(ctx)
	now.EtcdHealth = state.Known(members)
	return now, err
}
