package traefik

import (
	"fmt"
	"math"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// A pod that is told to stop first stays ready while its successor starts, so that its node keeps the address. Then it fails
// its readiness probe and accepts connections until no node sends it any. Last, it finishes the requests under way.
const stayReady, stillAccept = 20 * time.Second, 10 * time.Second

func seconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }

func arguments(settings spec.Ingress, release spec.Version) []string {
	const nginx = "--providers.kubernetesingressnginx"
	timeouts := settings.Timeouts.OrDefaults()
	args := []string{
		"--global.checknewversion=false", "--global.sendanonymoususage=false",
		// A Gateway's listener finds its entry point by the port.
		"--entrypoints.web.address=:80", "--entrypoints.websecure.address=:443", "--entrypoints.websecure.http.tls=true",
		"--entrypoints.traefik.address=:8080", "--ping=true",
		// Otherwise a route that names no entry point is served on the probes' port too, past the redirect.
		"--entrypoints.web.asdefault=true", "--entrypoints.websecure.asdefault=true",
		"--providers.kubernetescrd=true",
		"--providers.kubernetesingress=true", "--providers.kubernetesingress.ingressendpoint.publishedservice=" + name + "/" + name,
		nginx + "=true", nginx + ".publishservice=" + name + "/" + name, nginx + ".httpentrypoint=web", nginx + ".httpsentrypoint=websecure",
		// Otherwise it drops a whole Ingress for a path such as /~me.
		nginx + ".strictvalidatepathtype=false",
		fmt.Sprint(nginx, ".proxyreadtimeout=", seconds(timeouts.Backend.Duration)),
		fmt.Sprint(nginx, ".proxysendtimeout=", seconds(timeouts.Backend.Duration)),
		"--serverstransport.forwardingtimeouts.responseheadertimeout=" + timeouts.Backend.String(),
	}
	for _, entryPoint := range []string{"web", "websecure"} {
		transport := "--entrypoints." + entryPoint + ".transport."
		args = append(args,
			transport+"respondingtimeouts.readtimeout="+timeouts.Read.String(), transport+"respondingtimeouts.idletimeout="+timeouts.Idle.String(),
			transport+"lifecycle.requestacceptgracetimeout="+stillAccept.String(), transport+"lifecycle.gracetimeout="+timeouts.Shutdown.String())
	}
	if addon.StrictTLS(release) {
		args = append(args, "--core.stricttlsoptions=true")
	}
	if settings.Redirect {
		args = append(args, "--entrypoints.web.http.redirections.entrypoint.to=websecure", "--entrypoints.web.http.redirections.entrypoint.scheme=https")
	}
	if settings.AccessLog {
		args = append(args, "--accesslog=true")
	}
	return args
}

func deployment(settings spec.Ingress, release spec.Version, reference string) *appsv1.Deployment {
	ping := corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/ping", Port: intstr.FromInt32(8080)}}
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi")}
	pod := corev1.PodSpec{
		ServiceAccountName: name, NodeSelector: map[string]string{corev1.LabelOSStable: "linux"},
		TerminationGracePeriodSeconds: new(seconds(stayReady + stillAccept + settings.Timeouts.OrDefaults().Shutdown.Duration)),

		SecurityContext: &corev1.PodSecurityContext{Sysctls: []corev1.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: "0"}}},
		// Bodies that are buffered go to files.
		Volumes: []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
		Containers: []corev1.Container{{
			Name: name, Image: reference, Args: arguments(settings, release),
			Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 80}, {Name: "https", ContainerPort: 443}},
			// Traefik answers the ping before it has read its routes, and has no way to say that it has.
			ReadinessProbe:  &corev1.Probe{ProbeHandler: ping, PeriodSeconds: 1, TimeoutSeconds: 2, SuccessThreshold: 5, FailureThreshold: 5},
			LivenessProbe:   &corev1.Probe{ProbeHandler: ping, InitialDelaySeconds: 30, TimeoutSeconds: 5},
			Lifecycle:       &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: seconds(stayReady)}}},
			Resources:       corev1.ResourceRequirements{Requests: requests},
			VolumeMounts:    []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}},
			SecurityContext: kube.Unprivileged(),
		}},
	}
	return &appsv1.Deployment{ObjectMeta: inside, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: podLabels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: podLabels}, Spec: pod},
	}}
}
