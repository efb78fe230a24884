// Package traefik is the ingress controller. It serves Ingresses with ingress-nginx's annotations or with its own, and its custom resources.
package traefik

import (
	"context"
	"errors"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// name is that of the namespace and of everything in it. Upstream releases only a chart, so the objects are made here.
const name = "traefik"

var (
	image     = artifact.Only(spec.ComponentTraefik)
	podLabels = map[string]string{"app.kubernetes.io/name": name}
	inside    = metav1.ObjectMeta{Namespace: name, Name: name}
)

// Build is an addon.Builder.
func Build(cluster *model.Cluster, picker *artifact.Picker) (addon.Addon, error) {
	release := picker.Component(spec.ComponentTraefik).Version
	rights, server := role(), deployment(cluster.Ingress, release, picker.Reference(image))
	native := class(addon.ClassNative, addon.ControllerNative)
	native.Annotations = map[string]string{addon.RedirectAnnotation: strconv.FormatBool(cluster.Ingress.Redirect)}
	needed := []runtime.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, &corev1.ServiceAccount{ObjectMeta: inside},
		rights, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: name, Name: name}},
		},
		class(addon.ClassNginx, addon.ControllerNginx), native,
	}
	if secret := addon.TLSSecret(cluster, name); secret != nil {
		needed = append(needed, serveByDefault(secret, &server.Spec.Template))
	}
	definitions, definitionsErr := ownDefinitions(picker)
	var gatewayDefinitions, gateways []*unstructured.Unstructured
	var gatewayErr error
	var defined func(context.Context, *kube.Reader) error
	if cluster.Ingress.Gateway {
		if slices.Contains(cluster.Packaged, string(spec.ComponentGatewayAPI)) {
			defined = gatewayAPIDefined
		} else {
			gatewayDefinitions, gatewayErr = addon.Open(picker, spec.ComponentGatewayAPI, definitionFiles()...).Items()
		}
		gateways = serveGateways(cluster, rights, &server.Spec.Template.Spec.Containers[0])
	}
	own := class(addon.ClassTraefik, addon.ControllerNginx)
	own.Annotations = map[string]string{networkingv1.AnnotationIsDefaultIngressClass: "true"}
	servers, replaced := addon.Servers(cluster, server)
	prepared, preparedErr := kube.FromTyped(needed...)
	started, startedErr := kube.FromTyped(append(addon.GuardsFor(cluster.Ingress, release).Policy(), servers)...)
	published, publishedErr := kube.FromTyped(own, service(cluster))
	_, settings := addon.Split(slices.Concat(prepared, started, published, gateways), "Secret")
	published = append(published, gateways...)
	// The Service comes after the pods, as it sends a node's clients only to that node's pod.
	part := addon.Addon{Name: name, Settings: settings, Stages: []addon.Stage{
		{Title: "Prepare Traefik", Items: slices.Concat(definitions, gatewayDefinitions, prepared), Ready: defined},
		{Title: "Keep the Ingresses of the class traefik served", Task: handover{cluster.Ingress}},
		{Title: "Start Traefik", Items: started},
		{Title: "Publish Traefik", Items: published, Task: publish{kube.Objects{Items: published}}, Ready: addon.HasAddress(cluster.Ingress)},
		{Title: "Remove what Traefik no longer needs", Task: addon.Retire{Workload: replaced, More: twins}},
	}}
	return part.WithServerImage(cluster, image), errors.Join(definitionsErr, gatewayErr, preparedErr, startedErr, publishedErr)
}

// GuardPackaged is an addon.Builder for a cluster whose distribution runs a Traefik of its own.
func GuardPackaged(*model.Cluster, *artifact.Picker) (addon.Addon, error) {
	policy, err := kube.FromTyped(addon.StockGuards().Policy()...)
	return addon.Addon{Name: "ingress-policy", Settings: policy,
		Stages: []addon.Stage{{Title: "Refuse Ingresses that would go unprotected", Items: policy}}}, err
}

// ownDefinitions has none when a bundle was made without them. Traefik then serves its custom resources once someone else defines them.
func ownDefinitions(picker *artifact.Picker) ([]*unstructured.Unstructured, error) {
	if !picker.Has(spec.ComponentTraefikCRDs) {
		return nil, nil
	}
	return addon.Open(picker, spec.ComponentTraefikCRDs, "kubernetes-crd-definition-v1.yml").Items()
}

const defaultCertificate = `tls: {stores: {default: {defaultCertificate: {certFile: /tls/tls.crt, keyFile: /tls/tls.key}}}}`

// serveByDefault uses Traefik's provider for files, which works without its custom resources.
func serveByDefault(secret *corev1.Secret, pod *corev1.PodTemplateSpec) *corev1.Secret {
	secret.Data["traefik.yaml"] = []byte(defaultCertificate)
	// It reads the certificate only when it starts.
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "slipway/certificate", digest.FromBytes(secret.Data[corev1.TLSCertKey]).String())
	source := corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret.Name}}
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "tls", VolumeSource: source})
	container := &pod.Spec.Containers[0]
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: "tls", MountPath: "/tls", ReadOnly: true})
	container.Args = append(container.Args, "--providers.file.filename=/tls/traefik.yaml", "--providers.file.watch=false")
	return secret
}

func class(className, controller string) *networkingv1.IngressClass {
	return &networkingv1.IngressClass{
		ObjectMeta: metav1.ObjectMeta{Name: className, Labels: map[string]string{addon.IngressLabel: name}},
		Spec:       networkingv1.IngressClassSpec{Controller: controller},
	}
}

// customResources are those that Traefik watches. It serves none of them while one is missing.
var customResources = []string{
	"ingressroutes", "ingressroutetcps", "ingressrouteudps", "middlewares", "middlewaretcps",
	"serverstransports", "serverstransporttcps", "tlsoptions", "tlsstores", "traefikservices",
}

func role() *rbacv1.ClusterRole {
	watch := []string{"get", "list", "watch"}
	return &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"services", "secrets", "configmaps", "namespaces", "nodes"}, Verbs: watch},
		{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get"}},
		{APIGroups: []string{"discovery.k8s.io"}, Resources: []string{"endpointslices"}, Verbs: watch},
		{APIGroups: []string{networkingv1.GroupName}, Resources: []string{"ingresses", "ingressclasses"}, Verbs: watch},
		{APIGroups: []string{networkingv1.GroupName}, Resources: []string{"ingresses/status"}, Verbs: []string{"update"}},
		{APIGroups: []string{"traefik.io"}, Resources: customResources, Verbs: watch},
	}}
}

func service(cluster *model.Cluster) *corev1.Service {
	front := &corev1.Service{ObjectMeta: inside, Spec: corev1.ServiceSpec{
		Selector: podLabels,
		Ports: []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromString("http")},
			{Name: "https", Port: 443, TargetPort: intstr.FromString("https")}},
	}}
	addon.Expose(cluster, name, front)
	return front
}
