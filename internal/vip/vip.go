// Package vip is what every holder of the API's address has in common.
package vip

import (
	"context"
	"fmt"
	"net/netip"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
)

// Provider is one way to hold the address: a static pod on each control-plane host.
type Provider struct {
	// Name is the pod's, and Folder holds the files that it mounts, if it has any.
	Name, Folder string
	Image        artifact.ImageName
	// Pod gives a node's pod, and the files that it mounts.
	Pod func(Seat) (*corev1.Pod, node.Files)
}

// Seat is what one node needs to know to hold the address. It is text, so that a cluster template can have variables in it.
type Seat struct {
	Address, Port, RouterID string
	Node, Interface         string
	// Own is the node's address on that interface. A cluster template knows neither it nor the Peers, and finds them by multicast.
	Own   string
	Peers []string
	// Kubeconfig is the path of an admin's kubeconfig on the host.
	Image, Kubeconfig, ReadyPath string
}

// RouterID keeps apart the clusters of one LAN, for VRRP.
func RouterID(address netip.Addr) string {
	bytes := address.As16()
	return strconv.Itoa(int(max(1, bytes[15])))
}

// SeatOf is that of a control-plane node.
func SeatOf(cluster *model.Cluster, n model.Node, image, kubeconfig string) Seat {
	address, link := cluster.ControlPlane.VIPAddress, LinkOf(cluster, n)
	seat := Seat{
		Address: address.String(), Port: strconv.Itoa(cluster.APIPort()), RouterID: RouterID(address),
		Node: n.Name, Interface: link.Interface, Own: link.Prefix.Addr().String(), Image: image, Kubeconfig: kubeconfig, ReadyPath: cluster.ReadyPath,
	}
	for _, peer := range cluster.Nodes {
		if peer.IsControlPlane() && peer.Name != n.Name {
			seat.Peers = append(seat.Peers, LinkOf(cluster, peer).Prefix.Addr().String())
		}
	}
	return seat
}

// Files are a node's files, with the pod last so that it finds the others.
func (p Provider) Files(seat Seat, staticPods string) (node.Files, error) {
	pod, files := p.Pod(seat)
	pod.APIVersion, pod.Kind, pod.Namespace, pod.Name = "v1", "Pod", metav1.NamespaceSystem, p.Name
	pod.Spec.HostNetwork, pod.Spec.PriorityClassName = true, "system-node-critical"
	// A static pod gets no priority from its class.
	pod.Spec.Priority = new(int32(2000001000))
	text, err := yaml.Marshal(pod)
	return append(files, node.Config(p.Manifest(staticPods), string(text))), err
}

// Manifest is the path of the pod's file.
func (p Provider) Manifest(staticPods string) string { return staticPods + "/" + p.Name + ".yaml" }

// Paths are the starts of those of all its files.
func (p Provider) Paths(staticPods string) []string {
	if p.Folder == "" {
		return []string{p.Manifest(staticPods)}
	}
	return []string{p.Manifest(staticPods), p.Folder + "/"}
}

// Digest is the annotation of a pod that changes with its settings.
const Digest = "slipway/config"

// Runs returns nil once a node's kubelet has started the pod. With a seat, the pod must be as Files has it.
func (p Provider) Runs(ctx context.Context, api *kube.Reader, node string, seat *Seat) error {
	var live corev1.Pod
	if err := api.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: p.Name + "-" + node}, &live); err != nil {
		return err
	}
	if !kube.PodReady(&live) {
		return fmt.Errorf("%s has not started: %s", p.Name, kube.TroubleOf(&live).Text)
	}
	if seat == nil {
		return nil
	}
	wanted, _ := p.Pod(*seat)
	if live.Annotations[Digest] != wanted.Annotations[Digest] || live.Spec.Containers[0].Image != wanted.Spec.Containers[0].Image {
		return fmt.Errorf("%s has not started with its new settings", p.Name)
	}
	return nil
}

// LinkOf is a node's own address on the VIP's segment. With vip-off-subnet waived, or for a host that was not seen, it is the node's address.
func LinkOf(cluster *model.Cluster, n model.Node) facts.Address {
	own, _ := n.Facts.Address(n.Address)
	if n.Facts.Sight == facts.Unseen {
		own.Prefix = netip.PrefixFrom(n.Address, 32)
	}
	address := cluster.ControlPlane.VIPAddress
	if onSegment, ok := n.Facts.Segment(address); ok && !own.Prefix.Contains(address) {
		return onSegment
	}
	return own
}
