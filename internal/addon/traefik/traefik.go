// Package traefik is the ingress controller. It serves its own class, and the class nginx with ingress-nginx's annotations.
package traefik

import (
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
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
	own := class(name, "traefik.io/ingress-controller")
	own.Annotations = map[string]string{networkingv1.AnnotationIsDefaultIngressClass: "true"}
	rights, server := role(), deployment(cluster, picker.Reference(image))
	objects := []runtime.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, &corev1.ServiceAccount{ObjectMeta: inside},
		rights, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: name, Name: name}},
		},
		own, class("nginx", "k8s.io/ingress-nginx"), service(cluster), server,
	}
	if secret := addon.TLSSecret(cluster, name); secret != nil {
		objects = append(objects, serveByDefault(secret, &server.Spec.Template))
	}
	stage := addon.Stage{Title: "Start Traefik", Ready: addon.HasAddress}
	var definitions, gateways []*unstructured.Unstructured
	var gatewayErr error
	if cluster.Ingress.Gateway {
		definitions, gatewayErr = addon.Open(picker, spec.ComponentGatewayAPI, definitionFiles()...).Items()
		gateways = serveGateways(cluster, rights, &server.Spec.Template.Spec.Containers[0])
	}
	items, err := kube.FromTyped(objects...)
	stage.Items = slices.Concat(definitions, items, gateways)
	_, settings := addon.Split(slices.Concat(items, gateways), "Secret")
	return addon.Addon{Name: name, Settings: settings, WorkloadImages: []artifact.ImageName{image}, Stages: []addon.Stage{stage}}, errors.Join(err, gatewayErr)
}

const defaultCertificate = `tls: {stores: {default: {defaultCertificate: {certFile: /tls/tls.crt, keyFile: /tls/tls.key}}}}`

// serveByDefault uses Traefik's provider for files, as the other way needs its custom resources.
func serveByDefault(secret *corev1.Secret, pod *corev1.PodTemplateSpec) *corev1.Secret {
	secret.Data["traefik.yaml"] = []byte(defaultCertificate)
	// It reads the certificate only when it starts.
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "slipway/certificate", digest.FromBytes(secret.Data[corev1.TLSCertKey]).String())
	pod.Spec.Volumes = []corev1.Volume{{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret.Name}}}}
	container := &pod.Spec.Containers[0]
	container.VolumeMounts = []corev1.VolumeMount{{Name: "tls", MountPath: "/tls", ReadOnly: true}}
	container.Args = append(container.Args, "--providers.file.filename=/tls/traefik.yaml", "--providers.file.watch=false")
	return secret
}

func class(className, controller string) *networkingv1.IngressClass {
	return &networkingv1.IngressClass{
		ObjectMeta: metav1.ObjectMeta{Name: className, Labels: map[string]string{addon.IngressLabel: name}},
		Spec:       networkingv1.IngressClassSpec{Controller: controller},
	}
}

func role() *rbacv1.ClusterRole {
	watch := []string{"get", "list", "watch"}
	return &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"services", "secrets", "configmaps", "namespaces", "nodes"}, Verbs: watch},
		{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get"}},
		{APIGroups: []string{"discovery.k8s.io"}, Resources: []string{"endpointslices"}, Verbs: watch},
		{APIGroups: []string{networkingv1.GroupName}, Resources: []string{"ingresses", "ingressclasses"}, Verbs: watch},
		{APIGroups: []string{networkingv1.GroupName}, Resources: []string{"ingresses/status"}, Verbs: []string{"update"}},
	}}
}

func service(cluster *model.Cluster) *corev1.Service {
	front := &corev1.Service{ObjectMeta: inside, Spec: corev1.ServiceSpec{
		Selector: podLabels,
		Ports:    []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromString("http")}, {Name: "https", Port: 443, TargetPort: intstr.FromString("https")}},
	}}
	addon.Expose(cluster, name, front)
	return front
}

var arguments = []string{
	"--global.checknewversion=false", "--global.sendanonymoususage=false",
	// A Gateway's listener finds its entry point by the port.
	"--entrypoints.web.address=:80", "--entrypoints.websecure.address=:443", "--entrypoints.websecure.http.tls=true",
	// A pod that is told to stop goes on serving until no node sends it traffic any more.
	"--entrypoints.web.transport.lifecycle.requestacceptgracetimeout=5s", "--entrypoints.websecure.transport.lifecycle.requestacceptgracetimeout=5s",
	"--entrypoints.traefik.address=:8080", "--ping=true",
	"--providers.kubernetesingress=true", "--providers.kubernetesingress.ingressendpoint.publishedservice=" + name + "/" + name,
	"--providers.kubernetesingressnginx=true", "--providers.kubernetesingressnginx.publishservice=" + name + "/" + name,
	"--providers.kubernetesingressnginx.httpentrypoint=web", "--providers.kubernetesingressnginx.httpsentrypoint=websecure",
}

func deployment(cluster *model.Cluster, reference string) *appsv1.Deployment {
	ping := corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/ping", Port: intstr.FromInt32(8080)}}
	pod := corev1.PodSpec{
		ServiceAccountName: name, NodeSelector: map[string]string{corev1.LabelOSStable: "linux"},
		SecurityContext: &corev1.PodSecurityContext{Sysctls: []corev1.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: "0"}}},
		Containers: []corev1.Container{{
			Name: name, Image: reference, Args: slices.Clone(arguments),
			Ports:           []corev1.ContainerPort{{Name: "http", ContainerPort: 80}, {Name: "https", ContainerPort: 443}},
			ReadinessProbe:  &corev1.Probe{ProbeHandler: ping, PeriodSeconds: 2, TimeoutSeconds: 2},
			LivenessProbe:   &corev1.Probe{ProbeHandler: ping, InitialDelaySeconds: 30, TimeoutSeconds: 5},
			Resources:       corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi")}},
			SecurityContext: kube.Unprivileged(),
		}},
	}
	server := &appsv1.Deployment{ObjectMeta: inside, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: podLabels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: podLabels}, Spec: pod},
	}}
	addon.Spread(cluster, server)
	return server
}
