package verify

import (
	"net/netip"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/spec"
)

func TestSamplingCoversEveryNodeWithLinearWork(t *testing.T) {
	for count := 2; count <= 120; count++ {
		reached, paths := make([]bool, count), 0
		for from := range count {
			for _, to := range peersOf(from, count) {
				if to == from {
					t.Fatalf("node %d of %d talks to itself", from, count)
				}
				reached[to], paths = true, paths+1
			}
		}
		want := 3 * count
		if count <= 20 {
			want = count * (count - 1)
		}
		if paths != want || slices.Contains(reached, false) {
			t.Errorf("%d nodes have %d paths, want %d; reached: %v", count, paths, want, reached)
		}
	}
}

func TestAFullPoolIsSkipped(t *testing.T) {
	pools := []spec.Pool{{Addresses: []spec.Range{spec.RangeOf(netip.MustParsePrefix("10.0.0.8/31"))}}}
	services := make([]corev1.Service, 2)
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
