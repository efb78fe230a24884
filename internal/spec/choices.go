package spec

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/catalog/entries"
	"github.com/slipway-k8s/slipway/internal/slicesx"
)

// choice is a string type with a closed set of values, which the parser and the schema share.
type choice interface{ choices() []string }

func names[T ~string](values ...T) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return texts
}

// Distribution is the installer of the control plane.
type Distribution string

// The distributions.
const (
	Kubeadm Distribution = "kubeadm"
	K3s     Distribution = "k3s"
)

func (Distribution) choices() []string { return names(Kubeadm, K3s) }

// Role says whether a host runs the control plane.
type Role string

// The roles.
const (
	RoleControlPlane Role = "control-plane"
	RoleWorker       Role = "worker"
)

func (Role) choices() []string { return names(RoleControlPlane, RoleWorker) }

// OS is a host's operating system.
type OS string

// The operating systems.
const (
	Linux   OS = "linux"
	Windows OS = "windows"
)

func (OS) choices() []string { return names(Linux, Windows) }

// VIPProvider moves the endpoint's address between hosts.
type VIPProvider string

// The VIP providers.
const (
	VIPKeepalived VIPProvider = "keepalived"
	VIPKubeVIP    VIPProvider = "kube-vip"
	VIPNone       VIPProvider = "none"
)

func (VIPProvider) choices() []string { return names(VIPKeepalived, VIPKubeVIP, VIPNone) }

// CNI is the pod network.
type CNI string

// The pod networks that code names. The catalogue has all.
const (
	CNIFlannel CNI = "flannel"
	CNICalico  CNI = "calico"
	CNINone    CNI = "none"
)

func (CNI) choices() []string { return slices.Concat(entries.Get().Networks, names(CNINone)) }

// ProxyMode is kube-proxy's mode.
type ProxyMode string

// The modes of kube-proxy.
const (
	ProxyIPTables ProxyMode = "iptables"
	ProxyNFTables ProxyMode = "nftables"
	ProxyIPVS     ProxyMode = "ipvs"
)

func (ProxyMode) choices() []string { return names(ProxyIPTables, ProxyNFTables, ProxyIPVS) }

// FlannelBackend carries packets between nodes.
type FlannelBackend string

// The back ends of flannel.
const (
	FlannelVXLAN  FlannelBackend = "vxlan"
	FlannelHostGW FlannelBackend = "host-gw"
)

func (FlannelBackend) choices() []string { return names(FlannelVXLAN, FlannelHostGW) }

// Encapsulation is how Calico carries packets between nodes.
type Encapsulation string

// The encapsulations of Calico.
const (
	CalicoVXLAN Encapsulation = "vxlan"
	CalicoIPIP  Encapsulation = "ipip"
	CalicoNone  Encapsulation = "none"
)

func (Encapsulation) choices() []string { return names(CalicoVXLAN, CalicoIPIP, CalicoNone) }

// Announcement is how the network learns where a pool's addresses are.
type Announcement string

// The announcements.
const (
	AnnounceLayer2 Announcement = "layer2"
	AnnounceBGP    Announcement = "bgp"
)

func (Announcement) choices() []string { return names(AnnounceLayer2, AnnounceBGP) }

// IngressController serves Ingress objects.
type IngressController string

// The ingress controllers.
const (
	IngressTraefik IngressController = "traefik"
	IngressNginx   IngressController = "nginx"
	IngressNone    IngressController = "none"
)

func (IngressController) choices() []string { return names(IngressTraefik, IngressNginx, IngressNone) }

// Addon is an optional extra.
type Addon string

// The extras that code names. The catalogue has all.
const (
	AddonMetricsServer Addon = "metrics-server"
	AddonLocalPath     Addon = "local-path"
	AddonCertManager   Addon = "cert-manager"
)

func (Addon) choices() []string { return entries.Get().Addons }

// Part is something that an adopted cluster may have from another tool.
type Part string

// The parts. Each Addon is one too.
const (
	PartCNI          Part = "cni"
	PartLoadBalancer Part = "load-balancer"
	PartIngress      Part = "ingress"
)

func (Part) choices() []string {
	return append(names(PartCNI, PartLoadBalancer, PartIngress), Addon("").choices()...)
}

// Component is an upstream program with a version of its own.
type Component string

// The components that code names. The catalogue has all.
const (
	ComponentKubernetes Component = "kubernetes"
	ComponentContainerd Component = "containerd"
	ComponentRunc       Component = "runc"
	ComponentCNIPlugins Component = "cni-plugins"
	ComponentCrictl     Component = "crictl"
	ComponentEtcd       Component = "etcd"
	ComponentCoreDNS    Component = "coredns"
	ComponentPause      Component = "pause"
	ComponentKeepalived Component = "keepalived"
	ComponentFlannel    Component = "flannel"
	ComponentKubeRouter Component = "kube-router"
	ComponentMetalLB    Component = "metallb"
	ComponentTraefik    Component = "traefik"
	ComponentBusybox    Component = "busybox"

	// ComponentK3s has the version that the file gives for Kubernetes.
	ComponentK3s Component = "k3s"

	ComponentKubeVIP       Component = "kube-vip"
	ComponentCalico        Component = "calico"
	ComponentIngressNginx  Component = "ingress-nginx"
	ComponentTraefikCRDs   Component = "traefik-crds"
	ComponentGatewayAPI    Component = "gateway-api"
	ComponentMetricsServer Component = "metrics-server"
	ComponentLocalPath     Component = "local-path"
	ComponentCertManager   Component = "cert-manager"
	ComponentAgnhost       Component = "agnhost"
)

func (Component) choices() []string {
	return slicesx.Filter(entries.Get().All, func(name string) bool { return name != string(ComponentK3s) })
}
