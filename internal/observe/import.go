package observe

import (
	"cmp"
	"context"
	"net/netip"

	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// OpenControlPlaneHost surveys one host of a cluster for which there is no file, and finds its distribution and API.
func OpenControlPlaneHost(ctx context.Context, target spec.SSH, options Options) (*Site, *state.Host, error) {
	// Its address in the cluster is not known yet, and its API server listens on all.
	entry := spec.Host{Name: target.Address, SSH: target, Role: spec.RoleControlPlane, Address: netip.AddrFrom4([4]byte{127, 0, 0, 1})}
	file := &spec.File{Cluster: spec.Cluster{Name: "imported", Hosts: []spec.Host{entry}, Kubernetes: spec.Kubernetes{Distribution: spec.Kubeadm}}}
	s, h := newSite(file, options), &state.Host{Host: entry}
	err := s.enter(ctx, h)
	if err = cmp.Or(err, h.Fault); err == nil {
		err = s.recognise(ctx, h)
	}
	if err != nil {
		s.Close()
		return nil, nil, err
	}
	file.ControlPlane.Endpoint.Port = h.Membership.APIPort
	return s, h, nil
}

// recognise makes the site's distribution the one whose API server the host has.
func (s *Site) recognise(ctx context.Context, h *state.Host) (err error) {
	for name, other := range parts.Distributions {
		if err == nil && h.Membership.Version.IsZero() && name != spec.Kubeadm {
			s.Distribution, s.file.Kubernetes.Distribution = other, name
			h.Membership, err = other.Survey(ctx, s.Reader(h))
		}
	}
	return err
}

// DistributionName is the file's, or the one that was found on a host.
func (s *Site) DistributionName() spec.Distribution { return s.file.Kubernetes.Distribution }
