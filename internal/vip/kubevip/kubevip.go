// Package kubevip holds the API's address on the control-plane host that has a Lease.
package kubevip

import (
	"fmt"

	"github.com/opencontainers/go-digest"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/vip"
)

const name = "kube-vip"

// Provider runs kube-vip as a static pod.
var Provider = vip.Provider{Name: name, Image: artifact.Only(spec.ComponentKubeVIP), Pod: pod}

func pod(seat vip.Seat) (*corev1.Pod, node.Files) {
	settings := []corev1.EnvVar{
		{Name: "address", Value: seat.Address}, {Name: "vip_subnet", Value: "32"}, {Name: "port", Value: seat.Port},
		{Name: "vip_arp", Value: "true"}, {Name: "vip_interface", Value: seat.Interface}, {Name: "vip_nodename", Value: seat.Node},
		{Name: "cp_enable", Value: "true"}, {Name: "cp_namespace", Value: metav1.NamespaceSystem},
		{Name: "vip_leaderelection", Value: "true"}, {Name: "vip_leasename", Value: "plndr-cp-lock"},
		// Upstream's 15 seconds leave the API silent for longer than that. With less than these, an election in etcd would move the address.
		{Name: "vip_leaseduration", Value: "5"}, {Name: "vip_renewdeadline", Value: "3"}, {Name: "vip_retryperiod", Value: "1"},
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{vip.Digest: digest.FromString(fmt.Sprint(settings, seat.Kubeconfig)).String()}},
		Spec: corev1.PodSpec{
			// It asks its own host's API server by this name, which every API server's certificate has.
			HostAliases: []corev1.HostAlias{{IP: "127.0.0.1", Hostnames: []string{"kubernetes"}}},
			Containers: []corev1.Container{{
				// Its metrics would be open to the whole LAN.
				Name: name, Image: seat.Image, Args: []string{"manager", "--prometheusHTTPServer="}, Env: settings,
				SecurityContext: &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"},
					Add: []corev1.Capability{"NET_ADMIN", "NET_RAW"}}},
				VolumeMounts: []corev1.VolumeMount{{Name: "login", MountPath: "/etc/kubernetes/admin.conf", ReadOnly: true}},
				Resources:    corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}},
			}},
			// With no type, a kubelet that came first would make a folder of that name.
			Volumes: []corev1.Volume{{Name: "login",
				VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: seat.Kubeconfig, Type: new(corev1.HostPathFile)}}}},
		},
	}, nil
}
