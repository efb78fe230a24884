// Package spec is the cluster file: its types, defaults, positions and JSON Schema.
package spec

import "net/netip"

// The only apiVersion and kind so far.
const (
	APIVersion = "slipway/v1"
	Kind       = "Cluster"
)

// Cluster is a whole cluster file. After Load, every default is filled in.
type Cluster struct {
	// APIVersion is the version of the file's format.
	APIVersion string `json:"apiVersion"`
	// Kind is always Cluster.
	Kind string `json:"kind"`
	// Name is the cluster's name, a DNS label.
	Name string `json:"name"`
	// Adopt lets Slipway take over a cluster that kubeadm, Kubespray or k3s's script made on these hosts.
	Adopt bool `json:"adopt,omitempty"`
	// Claim names the parts of an adopted cluster that Slipway takes over too. The others stay yours.
	Claim []Part `json:"claim,omitempty"`
	// Kubernetes says which Kubernetes to run and how to configure it.
	Kubernetes Kubernetes `json:"kubernetes,omitzero"`
	// SSH holds the defaults for every host.
	SSH SSH `json:"ssh,omitzero"`
	// System is what every host gets besides Kubernetes.
	System System `json:"system,omitzero"`
	// Hosts are the machines of the cluster.
	Hosts []Host `json:"hosts"`
	// ControlPlane says how clients reach the API.
	ControlPlane ControlPlane `json:"controlPlane,omitzero"`
	// Network configures pod and Service networking.
	Network Network `json:"network,omitzero"`
	// DNS configures how pods resolve names outside the cluster.
	DNS DNS `json:"dns,omitzero"`
	// LoadBalancer gives Services addresses on the LAN.
	LoadBalancer LoadBalancer `json:"loadBalancer,omitzero"`
	// Ingress chooses the ingress controller.
	Ingress Ingress `json:"ingress,omitzero"`
	// Addons are optional extras.
	Addons []Addon `json:"addons,omitempty"`
	// Charts are Helm releases, installed in order after the add-ons.
	Charts []Chart `json:"charts,omitempty"`
	// Manifests are files, folders or kustomizations to apply last, relative to this file.
	Manifests []string `json:"manifests,omitempty"`
	// Registries configures how nodes pull images.
	Registries []Registry `json:"registries,omitempty"`
	// Proxy is the HTTP proxy through which nodes pull images.
	Proxy Proxy `json:"proxy,omitzero"`
	// Downloads says where this machine gets programs and images when there is no bundle.
	Downloads Downloads `json:"downloads,omitzero"`
	// Snapshots has each control-plane host keep snapshots of etcd.
	Snapshots Snapshots `json:"snapshots,omitzero"`
	// Versions asks for another version of single components.
	Versions map[Component]Version `json:"versions,omitempty"`
	// Waive names rules whose findings do not stop a run.
	Waive []string `json:"waive,omitempty"`
}

// Kubernetes says which Kubernetes to run and how to configure it.
type Kubernetes struct {
	// Distribution is the installer of the control plane.
	Distribution Distribution `json:"distribution,omitempty"`
	// Version is a release such as 1.34.3, or a minor release such as 1.34.
	// Left out, a live cluster keeps its own and a new one takes the bundle's or the default.
	Version Version `json:"version,omitzero"`
	// Patches are merged over the configuration that Slipway writes.
	Patches Patches `json:"patches,omitzero"`
}

// Patches are merged over the configuration that Slipway writes. Lists of named items merge by name.
type Patches struct {
	// Kubeadm patches kubeadm's ClusterConfiguration.
	Kubeadm Patch `json:"kubeadm,omitempty"`
	// Kubelet patches the KubeletConfiguration.
	Kubelet Patch `json:"kubelet,omitempty"`
	// KubeProxy patches the KubeProxyConfiguration.
	KubeProxy Patch `json:"kubeProxy,omitempty"`
	// K3s patches k3s's config.yaml.
	K3s Patch `json:"k3s,omitempty"`
}

// Patch is a mapping of the file that Slipway passes on, kept as YAML text.
type Patch string

// SSH says how to log in. What is left out comes from ~/.ssh/config.
type SSH struct {
	// Address is the name or address to connect to, when it is not the host's address.
	Address string `json:"address,omitempty"`
	// Port is the SSH port.
	Port int `json:"port,omitempty"`
	// User is root, or a user with sudo.
	User string `json:"user,omitempty"`
	// IdentityFile is a private key, relative to this file or starting with ~/.
	IdentityFile string `json:"identityFile,omitempty"`
	// Jump is the bastions to go through, as for ssh -J: user@host:port, with commas between several.
	Jump string `json:"jump,omitempty"`
}

// Host is one machine.
type Host struct {
	// Name is the node's name in the cluster.
	Name string `json:"name"`
	// Address is the node's IPv4 address in the cluster.
	Address netip.Addr `json:"address"`
	// Role says whether the host runs the control plane.
	Role Role `json:"role"`
	// OS is the host's operating system.
	OS OS `json:"os,omitempty"`
	// SSH overrides the file's defaults for this host.
	SSH SSH `json:"ssh,omitzero"`
	// Local says that this is the machine on which Slipway runs, so that it needs no SSH.
	Local bool `json:"local,omitempty"`
	// System adds to the file's own for this host.
	System System `json:"system,omitzero"`
	// Workloads says whether a control-plane host runs ordinary pods too. By default it does only in a cluster with no Linux worker.
	Workloads *bool `json:"workloads,omitempty"`
	// Kubelet patches the KubeletConfiguration of this Linux host, over kubernetes.patches.kubelet.
	Kubelet Patch `json:"kubelet,omitempty"`
	// Labels are set on the Node.
	Labels map[string]string `json:"labels,omitempty"`
	// Taints are set on the Node, written as for kubectl: key=value:NoSchedule. Left out, a Windows host gets os=windows:NoSchedule.
	Taints []Taint `json:"taints,omitempty"`
	// Maintenance has Slipway leave the host alone, and go on without it.
	Maintenance bool `json:"maintenance,omitempty"`

	// Address6 is its IPv6 address. No key of the file sets it, as clusters have one family.
	Address6 netip.Addr `json:"-"`
}

// ControlPlane says how clients reach the API.
type ControlPlane struct {
	// Endpoint is the API's stable address or DNS name, with an optional :port.
	Endpoint Endpoint `json:"endpoint,omitzero"`
	// VIP is what moves the endpoint's address between hosts; none when an outside balancer serves it.
	VIP VIPProvider `json:"vip,omitempty"`
	// VIPAddress is the address to hold when the endpoint is a DNS name. It defaults to the endpoint's address.
	VIPAddress netip.Addr `json:"vipAddress,omitzero"`
	// CertificateNames are more names and addresses for the API server's certificate.
	CertificateNames []string `json:"certificateNames,omitempty"`
}

// Network configures pod and Service networking.
type Network struct {
	// CNI is the pod network; none leaves it to you.
	CNI CNI `json:"cni,omitempty"`
	// PodCIDR is the range of pod addresses. Each node gets a /24 of it.
	PodCIDR netip.Prefix `json:"podCIDR,omitzero"`
	// ServiceCIDR is the range of Service addresses.
	ServiceCIDR netip.Prefix `json:"serviceCIDR,omitzero"`
	// ProxyMode is kube-proxy's mode.
	ProxyMode ProxyMode `json:"proxyMode,omitempty"`
	// Flannel configures flannel.
	Flannel Flannel `json:"flannel,omitzero"`
	// Calico configures Calico.
	Calico Calico `json:"calico,omitzero"`
}

// Calico configures Calico.
type Calico struct {
	// Encapsulation carries packets between nodes; none routes them with BGP.
	Encapsulation Encapsulation `json:"encapsulation,omitempty"`
	// BGP is how Calico announces pod addresses to routers.
	BGP BGP `json:"bgp,omitzero"`
}

// BGP is one speaker's sessions.
type BGP struct {
	// ASN is the cluster's own AS number.
	ASN int64 `json:"asn,omitempty"`
	// Peers are the routers to peer with.
	Peers []Peer `json:"peers,omitempty"`
}

// Peer is a BGP router.
type Peer struct {
	// Address is the router's address.
	Address netip.Addr `json:"address"`
	// ASN is the router's AS number.
	ASN int64 `json:"asn"`
	// PasswordEnv is the variable of the environment that holds the session's password.
	PasswordEnv string `json:"passwordEnv,omitempty"`
}

// Flannel configures flannel.
type Flannel struct {
	// Backend carries packets between nodes.
	Backend FlannelBackend `json:"backend,omitempty"`
	// VNI is the VXLAN identifier: 1, or 4096 with Windows hosts.
	VNI int `json:"vni,omitempty"`
	// Port is the VXLAN UDP port: 8472, or 4789 with Windows hosts.
	Port int `json:"port,omitempty"`
}

// LoadBalancer gives Services addresses on the LAN.
type LoadBalancer struct {
	// Pools are the addresses that Services may take.
	Pools []Pool `json:"pools,omitempty"`
	// BGP announces the addresses to routers. Without peers, they are announced in layer 2.
	BGP BGP `json:"bgp,omitzero"`
}

// Pool is a named set of addresses for Services.
type Pool struct {
	// Name is the pool's name in MetalLB.
	Name string `json:"name"`
	// Addresses are ranges, CIDRs or single addresses.
	Addresses []Range `json:"addresses"`
	// Announce defaults to bgp when the load balancer has peers, and to layer2 otherwise.
	Announce Announcement `json:"announce,omitempty"`
	// Interfaces are the only ones on which nodes answer for it in layer 2.
	Interfaces []string `json:"interfaces,omitempty"`
	// AutoAssign is true by default. With false, only a Service that names the pool or an address gets one of it.
	AutoAssign *bool `json:"autoAssign,omitempty"`
}

// Chart is a Helm release.
type Chart struct {
	// Name is the release's.
	Name string `json:"name"`
	// Namespace defaults to the name, and is made if need be.
	Namespace string `json:"namespace,omitempty"`
	// Chart is a folder or archive relative to this file, an oci:// address, or a name in the repository.
	Chart string `json:"chart"`
	// Repository is the URL of a chart repository.
	Repository string `json:"repository,omitempty"`
	// Version is the exact version of a chart that is not on this machine.
	Version string `json:"version,omitempty"`
	// ValuesFiles are YAML files, relative to this file. A later one wins.
	ValuesFiles []Attachment `json:"valuesFiles,omitempty"`
	// Values win over those files.
	Values Patch `json:"values,omitempty"`
}

// Registry configures how nodes pull from one registry.
type Registry struct {
	// Name is the registry as image names spell it, such as docker.io.
	Name string `json:"name"`
	// Mirrors are URLs to try first, in order.
	Mirrors []string `json:"mirrors,omitempty"`
	// CA is a PEM file with the certificate that signed the registry's own, relative to this file.
	CA Attachment `json:"ca,omitzero"`
	// Username is the login at the registry.
	Username string `json:"username,omitempty"`
	// PasswordEnv is the variable of the environment that holds the login's password.
	PasswordEnv string `json:"passwordEnv,omitempty"`
}

// Downloads says where this machine gets programs and images when there is no bundle.
type Downloads struct {
	// Mirror is a URL that has each of upstream's files under its host and path, such as MIRROR/dl.k8s.io/release/….
	Mirror string `json:"mirror,omitempty"`
	// Registry is the URL of a registry that has every image, as 'slipway bundle push' puts them there.
	Registry string `json:"registry,omitempty"`
	// Checksums are SHA-256 sums by upstream's URL. They win over upstream's own, and are needed where it has none.
	Checksums map[string]string `json:"checksums,omitempty"`
}

// System is what a host gets besides Kubernetes.
type System struct {
	// Packages are installed by the host's own package manager. nfs and iscsi stand for each family's own names.
	Packages []string `json:"packages,omitempty"`
	// Sysctls are set now and at every boot.
	Sysctls map[string]string `json:"sysctls,omitempty"`
	// Files are written as root.
	Files []HostFile `json:"files,omitempty"`
	// DataFolder holds the data of containerd, the kubelet and etcd, in place of /var/lib. It is for another disk.
	DataFolder string `json:"dataFolder,omitempty"`
}

// HostFile is a file of your own on a host.
type HostFile struct {
	// Path is its full path there.
	Path string `json:"path"`
	// Content is its text.
	Content Text `json:"content,omitempty"`
	// From is a file to copy, relative to this file, in place of content.
	From Attachment `json:"from,omitzero"`
	// Mode is its permissions in octal. It defaults to 644.
	Mode Mode `json:"mode,omitempty"`
}

// Proxy is the HTTP proxy through which nodes pull images.
type Proxy struct {
	// HTTP is the proxy's URL for plain requests. It may hold a user and password.
	HTTP string `json:"http,omitempty"`
	// HTTPS is the proxy's URL for TLS requests. It may hold a user and password.
	HTTPS string `json:"https,omitempty"`
	// NoProxy lists more destinations to reach directly. The cluster's own are added.
	NoProxy []string `json:"noProxy,omitempty"`
}
