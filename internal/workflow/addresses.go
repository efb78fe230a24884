package workflow

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/manifest"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// addressOf is not valid for a Service that has none.
func addressOf(service *corev1.Service) netip.Addr {
	text, _ := addon.PoolAddress(service)
	address, _ := netip.ParseAddr(text)
	return address
}

// checkIngressAddress refuses one that is taken, as MetalLB would leave the ingress with none.
func checkIngressAddress(now state.Cluster, want desired.Cluster) error {
	for _, service := range now.Addons.LoadBalancers {
		if address := addressOf(&service); address.IsValid() && address == want.Ingress.Address && service.Labels[addon.IngressLabel] == "" {
			return want.Unsupported("ingress.address", "The Service "+service.Namespace+"/"+service.Name+" has the address "+address.String()+".",
				"Choose a free address, or first give that Service another.")
		}
	}
	return nil
}

func noteAddresses(graph *op.Graph) {
	ingress := graph.Want.Ingress
	for _, service := range graph.Now.Addons.LoadBalancers {
		address, controller := addressOf(&service), spec.IngressController(service.Labels[addon.IngressLabel])
		switch {
		case !address.IsValid() || controller != "" && address == ingress.Address:
		case controller != "" && ingress.Address.IsValid():
			graph.Note("The ingress moves from %s to %s. Clients reach it again once their DNS names lead there.", address, ingress.Address)
		case controller != "" && (ingress.Controller == spec.IngressNone || leavesPools(graph.Now, graph.Want, &service)):
			graph.Note("The ingress stops answering on %s.", address)
		case controller != "" && controller != ingress.Controller:
			graph.Note("The new ingress controller may get another address than %s. To keep that one, set ingress.address.", address)
		case leavesPools(graph.Now, graph.Want, &service):
			graph.Note("The Service %s/%s loses its address %s, which no pool has any more.", service.Namespace, service.Name, address)
		}
	}
}

// leavesPools is false for an address from a pool that is not Slipway's.
func leavesPools(now state.Cluster, want desired.Cluster, service *corev1.Service) bool {
	address := addressOf(service)
	ownPool := slices.ContainsFunc(now.Addons.Recorded, func(e addon.Entry) bool {
		return e.Kind == "IPAddressPool" && e.Name == service.Annotations[addon.PoolAnnotation]
	})
	inManifests := slices.ContainsFunc(manifest.Pools(want.Objects), func(pool manifest.Pool) bool {
		return slices.ContainsFunc(pool.Ranges, func(r spec.Range) bool { return r.Contains(address) })
	})
	return ownPool && !inManifests && !want.LoadBalancer.Has(address)
}
