package verify

import (
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func TestAFullPoolIsSkipped(t *testing.T) {
	pools := []manifest.Pool{{Ranges: []spec.Range{spec.RangeOf(netip.MustParsePrefix("10.0.0.8/31"))}}}
	services := []*corev1.Service{{}, {}}
	for i, address := range []string{"10.0.0.8", "10.0.0.9"} {
		if reason := whyNoAddress(pools, services); reason != "" {
			t.Errorf("with %d of 2 addresses taken: %s", i, reason)
		}
		services[i].Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address}}
	}
	if got := outcome("load-balancer", "", whyNoAddress(pools, services)); got.Result != Skipped || got.Detail == "" {
		t.Errorf("a full pool gives %+v", got)
	}
}
