package spec

// Distribution is the installer of the control plane.
type Distribution string

// The distributions.
const (
	Kubeadm Distribution = "kubeadm"
	K3s     Distribution = "k3s"
)

// Role says whether a host runs the control plane.
type Role string

// The roles.
const (
	RoleControlPlane Role = "control-plane"
	RoleWorker       Role = "worker"
)

// OS is a host's operating system.
type OS string

// The operating systems.
const (
	Linux   OS = "linux"
	Windows OS = "windows"
)

// VIPProvider moves the endpoint's address between hosts.
type VIPProvider string

// The VIP providers.
const (
	VIPKeepalived VIPProvider = "keepalived"
	VIPKubeVIP    VIPProvider = "kube-vip"
	VIPNone       VIPProvider = "none"
)

// CNI is the pod network.
type CNI string

// The pod networks.
const (
	CNIFlannel CNI = "flannel"
	CNICalico  CNI = "calico"
	CNINone    CNI = "none"
)

// ProxyMode is kube-proxy's mode.
type ProxyMode string

// The modes of kube-proxy.
const (
	ProxyIPTables ProxyMode = "iptables"
	ProxyNFTables ProxyMode = "nftables"
	ProxyIPVS     ProxyMode = "ipvs"
)

// FlannelBackend carries packets between nodes.
type FlannelBackend string

// The back ends of flannel.
const (
	FlannelVXLAN  FlannelBackend = "vxlan"
	FlannelHostGW FlannelBackend = "host-gw"
)

// IngressController serves Ingress objects.
type IngressController string

// The ingress controllers.
const (
	IngressTraefik IngressController = "traefik"
	IngressNginx   IngressController = "nginx"
	IngressNone    IngressController = "none"
)

// Addon is an optional extra.
type Addon string

// The optional extras.
const (
	AddonMetricsServer Addon = "metrics-server"
	AddonLocalPath     Addon = "local-path"
)

// Component is an upstream program with a version of its own.
type Component string

// The components.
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
	ComponentMetalLB    Component = "metallb"
	ComponentTraefik    Component = "traefik"
	ComponentBusybox    Component = "busybox"
)
