package manager

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/slipway-k8s/slipway/internal/capi/api"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// claim takes two writes, each refused if its object has changed. The machine first names the host, so that it never gets two.
// Then the host gets the claim, which only one machine can win.
func (r machines) claim(ctx context.Context, s subject) (verdict, error) {
	wanted := need{string(s.own.UID), labels.Everything(), s.machine.Spec.FailureDomain, rangesOf(s.cluster)}
	if _, err := spec.ParseVersion(s.machine.Spec.Version); err != nil {
		return verdict{"InvalidSpec", "Give the Machine a version of Kubernetes: " + err.Error() + "."}, nil //nolint:nilerr // the user has to fix it
	}
	if selector := s.own.Spec.Selector; selector != nil {
		var err error
		if wanted.selector, err = metav1.LabelSelectorAsSelector(selector); err != nil {
			return verdict{"InvalidSpec", "Correct spec.selector: " + err.Error() + "."}, nil //nolint:nilerr // the user has to fix it
		}
	}
	if s.host != nil {
		// The cache may not show yet a claim that has just been made.
		if err := r.fresh.Get(ctx, client.ObjectKeyFromObject(s.host), s.host); err != nil {
			return verdict{}, err
		}
	}
	if s.hasHost() {
		return claimed(s.host), nil
	}
	if s.host == nil || wanted.standingOf(s.host, time.Now()) != "" {
		host, shortage, err := r.name(ctx, s.own, wanted)
		if s.host = host; host == nil {
			return shortage, err
		}
	}
	before := s.host.DeepCopy()
	s.host.Spec = api.HostSpec{Claim: s.newClaim(wanted)}
	controllerutil.AddFinalizer(s.host, hostFinalizer)
	return claimed(s.host), r.Patch(ctx, s.host, unchangedSince(before))
}

func claimed(host *api.ByoHost) verdict {
	return verdict{"HostClaimed", host.Name + ": Waiting for its agent."}
}

// name has a machine name a host that fits, or none.
func (r machines) name(ctx context.Context, own *api.ByoMachine, wanted need) (*api.ByoHost, verdict, error) {
	before, earlier := own.DeepCopy(), own.Annotations[api.HostAnnotation]
	r.pool.forget(own, earlier)
	host, shortage, err := r.pool.choose(ctx, own, wanted)
	if err != nil || host == nil && earlier == "" {
		return nil, shortage, err
	}
	if host == nil {
		delete(own.Annotations, api.HostAnnotation)
		return nil, shortage, r.Patch(ctx, own, unchangedSince(before))
	}
	metav1.SetMetaDataAnnotation(&own.ObjectMeta, api.HostAnnotation, host.Name)
	controllerutil.AddFinalizer(own, machineFinalizer)
	if err := r.Patch(ctx, own, unchangedSince(before)); err != nil {
		r.pool.forget(own, host.Name)
		return nil, verdict{}, err
	}
	return host, verdict{}, nil
}

func (s subject) newClaim(wanted need) *api.Claim {
	_, plane := s.machine.Labels[clusterv1.MachineControlPlaneLabel]
	text := func(prefix netip.Prefix) string {
		written, _ := prefix.MarshalText() // it never fails, and is empty for none
		return string(written)
	}
	return &api.Claim{
		ID: wanted.claimID, Machine: s.own.Name, Cluster: s.cluster.Name, ProviderID: fmt.Sprintf("byoh://%s/%.6s", s.host.Name, s.own.UID),
		ControlPlane: plane, Version: s.machine.Spec.Version, Endpoint: s.cluster.Spec.ControlPlaneEndpoint.String(),
		PodCIDR: text(wanted.ranges.Pods), ServiceCIDR: text(wanted.ranges.Services),
	}
}
