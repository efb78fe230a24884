package addon

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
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

// HasAddress is the Ready of an ingress controller.
func HasAddress(ctx context.Context, api *kube.Reader) error {
	_, err := IngressAddress(ctx, api)
	return err
}

// Expose makes a Service the ingress controller's own.
func Expose(cluster *model.Cluster, controller string, front *corev1.Service) {
	metav1.SetMetaDataLabel(&front.ObjectMeta, IngressLabel, controller)
	front.Spec.Type = corev1.ServiceTypeNodePort
	if slices.ContainsFunc(cluster.LoadBalancer.Pools, func(pool spec.Pool) bool { return ptr.Deref(pool.AutoAssign, true) }) {
		front.Spec.Type = corev1.ServiceTypeLoadBalancer
	}
}

// Spread runs two pods of an ingress controller, on two nodes if there are two.
func Spread(cluster *model.Cluster, deployment *appsv1.Deployment) {
	deployment.Spec.Replicas = new(int32(min(2, len(cluster.WorkloadNodes()))))
	pod := &deployment.Spec.Template.Spec
	pod.PriorityClassName, pod.Tolerations = "system-cluster-critical", cluster.AnyNodeTolerations()
	pod.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: deployment.Spec.Selector}}
}

// DefaultTLS is the name of the Secret with the file's certificate.
const DefaultTLS = "slipway-default-tls"

// TLSSecret is nil when the file has no certificate.
func TLSSecret(cluster *model.Cluster, namespace string) *corev1.Secret {
	pair := cluster.Ingress.TLS
	if pair.Certificate.Path == "" {
		return nil
	}
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: DefaultTLS}, Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{corev1.TLSCertKey: []byte(pair.Certificate.Content), corev1.TLSPrivateKeyKey: []byte(pair.Key.Content)},
	}
}
