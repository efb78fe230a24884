package traefik

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
)

const gatewayGroup = "gateway.networking.k8s.io"

// gatewayResources are those that Traefik watches. It serves nothing of the Gateway API while one is missing.
var gatewayResources = []string{"gatewayclasses", "gateways", "httproutes", "grpcroutes", "tlsroutes", "referencegrants", "backendtlspolicies"}

func definitionFiles() (files []string) {
	for _, resource := range gatewayResources {
		files = append(files, gatewayGroup+"_"+resource+".yaml")
	}
	return files
}

// gatewayAPIDefined is for a distribution that installs the definitions itself, some time after its first node has started.
func gatewayAPIDefined(ctx context.Context, api *kube.Reader) error {
	for _, resource := range gatewayResources {
		definition := addon.Named("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", resource+"."+gatewayGroup)
		if err := addon.Holds(definition, "Established")(ctx, api); err != nil {
			return fmt.Errorf("k3s has not installed the Gateway API: %w; see the Job helm-install-gateway-api-crd in kube-system", err)
		}
	}
	return nil
}

type classSpec struct {
	ControllerName string `json:"controllerName"`
}

type gatewaySpec struct {
	Class     string     `json:"gatewayClassName"`
	Listeners []listener `json:"listeners"`
}

type listener struct {
	Name          string `json:"name"`
	Port          int    `json:"port"`
	Protocol      string `json:"protocol"`
	AllowedRoutes struct {
		Namespaces struct {
			From string `json:"from"`
		} `json:"namespaces"`
	} `json:"allowedRoutes"`
	TLS *listenerTLS `json:"tls,omitempty"`
}

type listenerTLS struct {
	Certificates []corev1.LocalObjectReference `json:"certificateRefs"`
}

// serveGateways turns the provider on, and gives a class and a Gateway that takes routes from every namespace.
func serveGateways(cluster *model.Cluster, rights *rbacv1.ClusterRole, server *corev1.Container) []*unstructured.Unstructured {
	var statuses []string
	for _, resource := range gatewayResources {
		statuses = append(statuses, resource+"/status")
	}
	rights.Rules = append(rights.Rules,
		rbacv1.PolicyRule{APIGroups: []string{gatewayGroup}, Resources: gatewayResources, Verbs: []string{"get", "list", "watch"}},
		rbacv1.PolicyRule{APIGroups: []string{gatewayGroup}, Resources: statuses, Verbs: []string{"update"}})
	const provider = "--providers.kubernetesgateway"
	server.Args = append(server.Args, provider+"=true", provider+".statusaddress.service.name="+name, provider+".statusaddress.service.namespace="+name)

	listeners := []listener{{Name: "http", Port: 80, Protocol: "HTTP"}}
	if secret := addon.TLSSecret(cluster, name); secret != nil {
		listeners = append(listeners, listener{Name: "https", Port: 443, Protocol: "HTTPS",
			TLS: &listenerTLS{[]corev1.LocalObjectReference{{Name: secret.Name}}}})
	}
	for i := range listeners {
		listeners[i].AllowedRoutes.Namespaces.From = "All"
	}
	return []*unstructured.Unstructured{
		addon.WithSpec(addon.Named(gatewayGroup+"/v1", "GatewayClass", "", name), classSpec{"traefik.io/gateway-controller"}),
		addon.WithSpec(addon.Named(gatewayGroup+"/v1", "Gateway", name, name), gatewaySpec{name, listeners}),
	}
}
