package verify

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Image is the probes' image, which every node must have.
var Image = artifact.Only(spec.ComponentBusybox)

const imageKey = "probeImage"

// fallbackImage is for a cluster that someone else built, whose nodes have no busybox yet.
const fallbackImage = "docker.io/library/busybox:1.37.0"

// Settings is where a cluster remembers the probes' image, so that verify needs no bundle.
func Settings(reference, forWindows string) *corev1.ConfigMap {
	settings := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "slipway"},
		Data:       map[string]string{"apiVersion": spec.APIVersion, imageKey: reference},
	}
	if forWindows != "" {
		settings.Data[windowsImageKey] = forWindows
	}
	return settings
}

const (
	probeName = "probe"
	// largeSize fills many packets at any MTU.
	largeSize = 256 << 10
)

var probeLabels = map[string]string{"app.kubernetes.io/name": probeName}

func (p *probes) inside(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: p.namespace, Name: name}
}

func (p *probes) ownNamespace() *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.namespace, Labels: map[string]string{kube.ManagedBy: kube.Slipway}}}
}

// servers serve a mark, by which an answer is known to be this run's, and a large file.
func (p *probes) servers() *appsv1.DaemonSet {
	const serve = `echo "$1" >/site/mark; head -c "$2" /dev/urandom >/site/large; exec httpd -f -p 8080 -h /site`
	pod := corev1.PodSpec{
		NodeSelector: map[string]string{corev1.LabelOSStable: "linux"}, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		AutomountServiceAccountToken: new(false), TerminationGracePeriodSeconds: new(int64(0)),
		Volumes: []corev1.Volume{{Name: "site", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
		Containers: []corev1.Container{{
			Name: probeName, Image: p.Image, Command: []string{"sh", "-ec", serve, "sh", p.mark, strconv.Itoa(largeSize)},
			VolumeMounts: []corev1.VolumeMount{{Name: "site", MountPath: "/site"}}, SecurityContext: kube.Unprivileged(),
		}},
	}
	if len(p.leftOut) > 0 {
		others := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname,
			Operator: corev1.NodeSelectorOpNotIn, Values: p.leftOut}}}
		pod.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{others},
		}}}
	}
	return &appsv1.DaemonSet{ObjectMeta: p.inside(probeName), Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: probeLabels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: probeLabels}, Spec: pod},
	}}
}

func (p *probes) front(kind corev1.ServiceType) *corev1.Service {
	return &corev1.Service{ObjectMeta: p.inside(probeName), Spec: corev1.ServiceSpec{
		Type: kind, Selector: probeLabels, Ports: []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromInt32(8080)}},
	}}
}

// hostOf is a name that no real Ingress has, so the probe takes none of their traffic.
func hostOf(class string) string { return class + ".slipway-verify.invalid" }

func (p *probes) route(class string) *networkingv1.Ingress {
	path := networkingv1.HTTPIngressPath{Path: "/", PathType: new(networkingv1.PathTypePrefix), Backend: networkingv1.IngressBackend{
		Service: &networkingv1.IngressServiceBackend{Name: probeName, Port: networkingv1.ServiceBackendPort{Number: 80}},
	}}
	rule := networkingv1.IngressRule{Host: hostOf(class)}
	rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{path}}
	return &networkingv1.Ingress{ObjectMeta: p.inside(class), Spec: networkingv1.IngressSpec{IngressClassName: &class, Rules: []networkingv1.IngressRule{rule}}}
}
