package addon

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// IngressLabel marks an ingress controller's Service and the IngressClasses that it serves.
const IngressLabel = "slipway/ingress"

// IngressAddress is the host:port on which the ingress controller serves HTTP.
func IngressAddress(ctx context.Context, api *kube.Reader) (string, error) {
	var services corev1.ServiceList
	if err := api.List(ctx, &services, client.HasLabels{IngressLabel}); err != nil {
		return "", err
	}
	if len(services.Items) == 0 {
		return "", errors.New("the ingress controller has no Service; run apply")
	}
	service := &services.Items[0]
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		address, err := PoolAddress(service)
		return net.JoinHostPort(address, "80"), err
	}
	nodes, err := api.Nodes(ctx)
	if err != nil {
		return "", err
	}
	port := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == 80 })
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		if ready, _ := kube.NodeReady(nodes[name]); ready && port >= 0 {
			return net.JoinHostPort(kube.NodeAddress(nodes[name]), strconv.Itoa(int(service.Spec.Ports[port].NodePort))), nil
		}
	}
	return "", errors.New("no ready node serves the ingress controller's port 80")
}

// PoolAddress is the address that a LoadBalancer Service was given.
func PoolAddress(service *corev1.Service) (string, error) {
	if given := service.Status.LoadBalancer.Ingress; len(given) > 0 {
		return given[0].IP, nil
	}
	return "", errors.New("the Service " + service.Namespace + "/" + service.Name + " has no address; if the pools are full, make one larger")
}
