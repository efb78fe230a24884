package desired

import (
	"slices"
	"testing"

	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

func k3sCluster(t *testing.T, more, settings string) (state.Cluster, *spec.File) {
	t.Helper()
	file := spec.Parse("cluster.yaml", []byte("apiVersion: slipway/v1\nkind: Cluster\nname: home\n"+
		"hosts: [{name: cp1, address: 10.0.0.11, role: control-plane}]\n"+
		"loadBalancer: {pools: [{name: lan, addresses: [10.0.0.100]}]}\n"+more))
	if len(file.Problems) > 0 {
		t.Fatal(file.Problems)
	}
	return state.Cluster{}.WithSettings(parts.Distributions[spec.K3s], settings), file
}

func TestAPoolAloneDoesNotReplaceThePackagedIngress(t *testing.T) {
	const k3s, runs, off = "kubernetes: {distribution: k3s}\n", "server: {cluster-cidr: 10.42.0.0/16}", "server: {disable: [servicelb, traefik]}"
	for what, c := range map[string]struct {
		file, settings string
		want           spec.IngressController
	}{
		"a new cluster":          {k3s, "", spec.IngressTraefik},
		"k3s runs its own":       {k3s, runs, spec.IngressNone},
		"Slipway's runs already": {k3s, off, spec.IngressTraefik},
		"the file asks for one":  {k3s + "ingress: {controller: traefik}\n", runs, spec.IngressTraefik},
		"the patch disables it":  {"kubernetes: {distribution: k3s, patches: {k3s: {disable: traefik}}}\n", runs, spec.IngressTraefik},
	} {
		if file := File(k3sCluster(t, c.file, c.settings)); file.Ingress.Controller != c.want || file.Ingress.Unchosen() != (c.want == spec.IngressNone) {
			t.Errorf("%s: got %+v", what, file.Ingress)
		}
	}
}

func TestTheGatewayAPIHasOneOwner(t *testing.T) {
	const k3s = "kubernetes: {distribution: k3s}\n"
	for what, c := range map[string]struct {
		file, settings string
		minor          int
		packaged       bool
	}{
		"k3s brings it":            {k3s, "", 37, true},
		"an older k3s":             {k3s, "", 36, false},
		"the patch disables it":    {"kubernetes: {distribution: k3s, patches: {k3s: {disable: gateway-api-crd}}}\n", "", 37, false},
		"an adopted k3s brings it": {k3s, "{adopted: true}", 37, true},
		"adopted with it off":      {k3s, "{adopted: true, server: {disable: [gateway-api-crd]}}", 37, false},
	} {
		now, file := k3sCluster(t, c.file, c.settings)
		if got := packaged(now, file.Cluster, spec.Version{Major: 1, Minor: c.minor}); slices.Contains(got, "gateway-api") != c.packaged {
			t.Errorf("%s: got %q", what, got)
		}
	}
}
