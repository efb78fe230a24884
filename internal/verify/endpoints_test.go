package verify

import (
	"context"
	"errors"
	"strings"
	"testing"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// endpointsAPI has one EndpointSlice.
type endpointsAPI struct {
	client.Reader
	endpoints []discoveryv1.Endpoint
	err       error
}

func (a endpointsAPI) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.(*discoveryv1.EndpointSliceList).Items = []discoveryv1.EndpointSlice{{Endpoints: a.endpoints}}
	return a.err
}

func TestKubeProxyIsBlamedOnlyWithAReadyEndpoint(t *testing.T) {
	unready := discoveryv1.Endpoint{Conditions: discoveryv1.EndpointConditions{Ready: new(false)}}
	ready := discoveryv1.Endpoint{Conditions: discoveryv1.EndpointConditions{Ready: new(true)}}
	for _, c := range []struct {
		api  endpointsAPI
		want string
	}{
		{endpointsAPI{}, "kube-controller-manager"},
		{endpointsAPI{endpoints: []discoveryv1.Endpoint{unready}}, "kube-controller-manager"},
		{endpointsAPI{endpoints: []discoveryv1.Endpoint{unready, ready}}, "kube-proxy"},
		{endpointsAPI{err: errors.New("forbidden")}, "forbidden"},
	} {
		got := blameService(t.Context(), c.api, "verify", errors.New("no answer"), "kube-proxy").Error()
		if !strings.Contains(got, c.want) || c.want != "kube-proxy" && strings.Contains(got, "kube-proxy") {
			t.Errorf("with %+v: %s", c.api, got)
		}
	}
}
