package addon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// IngressLabel marks an ingress controller's Service and the IngressClasses that it serves.
const IngressLabel = "slipway/ingress"

// IngressAddress is the host:port on which the ingress controller serves HTTP.
func IngressAddress(ctx context.Context, api *kube.Reader) (string, error) {
	return IngressPort(ctx, api, 80)
}

// IngressPort is the host:port at which clients reach one of the ingress controller's ports.
func IngressPort(ctx context.Context, api *kube.Reader, number int32) (string, error) {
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
		return net.JoinHostPort(address, fmt.Sprint(number)), err
	}
	nodes, err := api.Nodes(ctx)
	if err != nil {
		return "", err
	}
	// Only a node with one of the pods answers.
	var pods corev1.PodList
	if err := api.List(ctx, &pods, client.InNamespace(service.Namespace), client.MatchingLabels(service.Spec.Selector)); err != nil {
		return "", err
	}
	port := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == number })
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		serves := slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Spec.NodeName == name && kube.PodReady(&pod) })
		if ready, _ := kube.NodeReady(nodes[name]); ready && serves && port >= 0 {
			return net.JoinHostPort(kube.NodeAddress(nodes[name]), fmt.Sprint(service.Spec.Ports[port].NodePort)), nil
		}
	}
	return "", fmt.Errorf("no ready node serves the ingress controller's port %d", number)
}

// PoolAddress is the address that a LoadBalancer Service was given.
func PoolAddress(service *corev1.Service) (string, error) {
	if given := service.Status.LoadBalancer.Ingress; len(given) > 0 {
		return given[0].IP, nil
	}
	return "", errors.New("the Service " + service.Namespace + "/" + service.Name + " has no address; if the pools are full, make one larger")
}

// HasAddress gives the Ready of an ingress controller.
func HasAddress(settings spec.Ingress) func(context.Context, *kube.Reader) error {
	return func(ctx context.Context, api *kube.Reader) error {
		found, err := IngressAddress(ctx, api)
		if wanted := settings.Address; err == nil && wanted.IsValid() && found != net.JoinHostPort(wanted.String(), "80") {
			return fmt.Errorf("the ingress is at %s, and MetalLB has not given it %s; its Service's events say why", found, wanted)
		}
		return err
	}
}

// PoolAnnotation is where MetalLB notes the pool of a Service's address, and addressAnnotation asks it for one.
const PoolAnnotation, addressAnnotation = "metallb.io/ip-allocated-from-pool", "metallb.io/loadBalancerIPs"

// Expose makes a Service the ingress controller's own.
func Expose(cluster *model.Cluster, controller string, front *corev1.Service) {
	metav1.SetMetaDataLabel(&front.ObjectMeta, IngressLabel, controller)
	// A node that passed a request on to another would put its own address in place of the client's.
	front.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
	front.Spec.Type = corev1.ServiceTypeNodePort
	if hasPool(cluster) {
		front.Spec.Type = corev1.ServiceTypeLoadBalancer
	}
	if address := cluster.Ingress.Address; address.IsValid() {
		metav1.SetMetaDataAnnotation(&front.ObjectMeta, addressAnnotation, address.String())
	}
}

// hasPool reports whether the ingress gets an address from one.
func hasPool(cluster *model.Cluster) bool {
	return cluster.Ingress.Address.IsValid() ||
		slices.ContainsFunc(cluster.LoadBalancer.Pools, func(pool spec.Pool) bool { return ptr.Deref(pool.AutoAssign, true) })
}

// TLSSecret is nil when the file has no certificate.
func TLSSecret(cluster *model.Cluster, namespace string) *corev1.Secret {
	pair := cluster.Ingress.TLS
	if pair.Certificate.Path == "" {
		return nil
	}
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: facts.DefaultTLS}, Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{corev1.TLSCertKey: []byte(pair.Certificate.Content), corev1.TLSPrivateKeyKey: []byte(pair.Key.Content)},
	}
}
