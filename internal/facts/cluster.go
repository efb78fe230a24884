package facts

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Cluster is what the API says of a running cluster, whoever built it. Of Secrets it holds only names and certificates.
type Cluster struct {
	Version spec.Version
	// Endpoint is where nodes are told to find the API. The ranges are from the control plane's flags. Each may be unknown.
	Endpoint             spec.Endpoint
	PodCIDR, ServiceCIDR netip.Prefix
	// NodeBits is the mask of each node's part of the pod range.
	NodeBits  int
	ProxyMode spec.ProxyMode
	StrictARP bool
	// LocalProxy is true where kube-proxy reaches the API through a proxy on its own node.
	LocalProxy bool
	// Served is the API server's certificate.
	Served Certificate
	// IngressCertificates are read only for doctor.
	IngressCertificates []IngressCertificate
	// Ranges are those that pod networks are set up with.
	Ranges []NetworkRange

	// Objects are Nodes, workloads, Pods, Services, Ingresses and MetalLB's, and the names of ConfigMaps and Secrets.
	Objects []manifest.Object
	// Evidence is what unready pods and nodes say: conditions, warnings, and the logs of the cluster's own pods.
	Evidence []Evidence
	// Clocks is how far each kubelet's clock is ahead of the API server's.
	Clocks map[string]time.Duration
	// Etcd is empty when etcd could not be asked.
	Etcd []EtcdMember
	// Unread says why, for each kind that could not be listed.
	Unread map[string]string
}

// NetworkRange is the pod range in a pod network's own settings.
type NetworkRange struct {
	Prefix netip.Prefix
	// Namespace and ConfigMap hold it, and Pods selects those that read it.
	Namespace, ConfigMap, Pods string
	// VNI and Port are set where it uses VXLAN.
	VNI, Port int
}

// Evidence is text from a node, or from a pod on it.
type Evidence struct {
	Node string
	// Pod is nil for the node's own.
	Pod  *corev1.Pod
	Text string
}

// EtcdMember is one member, as the others see it.
type EtcdMember struct {
	ID      uint64
	Name    string
	Healthy bool
	// Peer is the member's own address.
	Peer string
}

// Typed picks the objects of one Go type.
func Typed[Type any](objects []manifest.Object) (list []Type) {
	for _, object := range objects {
		if typed, ok := object.Typed.(Type); ok {
			list = append(list, typed)
		}
	}
	return list
}

// Nodes are the cluster's.
func (c *Cluster) Nodes() []*corev1.Node { return Typed[*corev1.Node](c.Objects) }

// Pods are those of all namespaces.
func (c *Cluster) Pods() []*corev1.Pod { return Typed[*corev1.Pod](c.Objects) }

// Component gives the static pods of one part of the control plane, such as etcd.
func (c *Cluster) Component(name string) (pods []*corev1.Pod) {
	for _, pod := range c.Pods() {
		if pod.Namespace == "kube-system" && pod.Labels["component"] == name && pod.Annotations[corev1.MirrorPodAnnotationKey] != "" {
			pods = append(pods, pod)
		}
	}
	return pods
}

// Flag is the value that a pod's first container gets for --name.
func Flag(pod *corev1.Pod, name string) string {
	container := pod.Spec.Containers[0]
	return field(strings.Join(slices.Concat(container.Command, container.Args), "\n"), "--"+name+"=")
}
