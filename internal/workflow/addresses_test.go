package workflow

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/addon"
)

// withAddresses has the ingress at 10.0.0.50, shop/db at 10.0.0.51, and shop/other in a pool of the user's own.
func withAddresses(addresses, ingress string) func(*fixture) {
	service := func(name, controller, pool, address string) corev1.Service {
		return corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name,
				Labels: map[string]string{addon.IngressLabel: controller}, Annotations: map[string]string{addon.PoolAnnotation: pool}},
			Status: corev1.ServiceStatus{LoadBalancer: corev1.LoadBalancerStatus{Ingress: []corev1.LoadBalancerIngress{{IP: address}}}},
		}
	}
	return func(f *fixture) {
		f.write("loadBalancer: {pools: [{name: lan, addresses: [" + addresses + "]}]}\ningress: {" + ingress + "}")
		f.now.Addons.Recorded = append(f.now.Addons.Recorded, addon.Entry{Addon: "metallb", Kind: "IPAddressPool", Name: "lan"})
		f.now.Addons.LoadBalancers = []corev1.Service{
			service("front", "traefik", "lan", "10.0.0.50"), service("db", "", "lan", "10.0.0.51"), service("other", "", "own", "10.0.0.90"),
		}
	}
}

func TestApplySaysWhichAddressesMove(t *testing.T) {
	const pool = "10.0.0.50-10.0.0.59"
	expectations{
		"Publish Traefik|!The ingress|!loses":                    withAddresses(pool, ""),
		"Publish ingress-nginx|!ingress controller|!The ingress": withAddresses(pool, "controller: nginx, address: 10.0.0.50"),
		"may get another address than 10.0.0.50":                 withAddresses(pool, "controller: nginx"),
		"The ingress moves from 10.0.0.50 to 10.0.0.55":          withAddresses(pool, "address: 10.0.0.55"),
		"The ingress stops answering on 10.0.0.50|!loses":        withAddresses(pool, "controller: none"),
		"refused: The Service shop/db has the address 10.0.0.51": withAddresses(pool, "address: 10.0.0.51"),
		"stops answering on 10.0.0.50|shop/db loses|!shop/other": withAddresses("10.0.0.60-10.0.0.69", ""),
	}.check(t, Apply)
}
