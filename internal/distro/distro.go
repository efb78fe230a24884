// Package distro is what every Kubernetes distribution must offer to the workflows.
package distro

import (
	"context"
	"net/netip"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/pki"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Distribution finds clusters on hosts, does what needs no bundle, and makes an Installer.
type Distribution interface {
	// Survey says what the host holds.
	Survey(context.Context, host.Reader) (Membership, error)
	// Kubeconfig is the admin's, from a control-plane host.
	Kubeconfig(context.Context, host.Reader) ([]byte, error)
	// Explain says why a host's Kubernetes does not work. It needs no API.
	Explain(context.Context, host.Reader) string
	// Ports are those that it listens on.
	Ports(*spec.Cluster) []model.Port
	// Plane says what a control-plane host has of the control plane.
	Plane(context.Context, host.Reader) (hasEtcd, hasAPIServer bool)
	Layout() Layout
	// EtcdAccess is how the control-plane host at an address reaches etcd, by a member's settings.
	EtcdAccess(settings string, own netip.Addr) etcd.Access
	// EtcdFolder is where etcd's data is by the file, else by a member's settings.
	EtcdFolder(file *spec.Cluster, settings string) string
	// Refuses names what a file asks for and it cannot do.
	Refuses(*spec.Cluster) []Fixed
	// Packaged names the add-ons that it runs by itself for a file, and NetworkPolicies if it enforces those.
	Packaged(*spec.Cluster) []string

	// Keys are the files that all control-plane hosts share, and Authority is the CA among them that signs client certificates.
	Keys(context.Context, host.Reader, Membership) (host.Texts, error)
	Authority(context.Context, host.Reader) (pki.Pair, error)
	// RenewCertificates gives a control-plane host new ones, and restarts what uses them. Neither it nor the next needs the API.
	RenewCertificates(Membership) node.Task
	// RenewKubeletCertificate restarts a kubelet with a new client certificate, which issue can sign. It is nil for a role that needs none.
	RenewKubeletCertificate(role spec.Role, issue func(context.Context) (pki.Pair, error)) node.Task
	// Halt ends all of Kubernetes on a host, also over a reboot, and deletes nothing. The host is then Unfinished.
	Halt(*spec.Cluster) node.Task

	// Adopt gives the settings of a cluster that another tool made, for its members' records. Outline reads any member's.
	Adopt(context.Context, *kube.Reader) (string, error)
	Outline(settings string) Outline

	Installer(*model.Cluster, *artifact.Picker, *redact.Set) (Installer, error)
}

// NetworkPolicies is among what a distribution has packaged when it enforces them.
const NetworkPolicies = "network-policies"

// Outline is what a cluster's settings say of it.
type Outline struct {
	Name    string
	Version spec.Version
	// Etcd is zero where the distribution brings its own.
	Etcd spec.Version
	// Endpoint has no Host when the cluster has none.
	Endpoint             spec.Endpoint
	PodCIDR, ServiceCIDR netip.Prefix
	ProxyMode            spec.ProxyMode
	// Adopted is true when another tool made it, and OutsideEtcd when that tool still runs its etcd.
	Adopted, OutsideEtcd, HasProxy bool
	// NoEtcd is true when it has another datastore.
	NoEtcd bool
	// UserManaged is true when the settings stay the user's, so that each run reads them anew. Runs are then the parts that they turn on.
	UserManaged bool
	Runs        []spec.Part
	// Database is etcd's file, where the settings decide that. Data is what a control-plane host has by them, besides the Layout's.
	Database  string
	Data      []string
	Inherited model.Inherited
	// Notes are what the file of an imported cluster should say.
	Notes []string
}

// Layout is where a distribution keeps things on a host.
type Layout struct {
	// Release is the component whose version is the cluster's.
	Release spec.Component
	Traits  model.Traits
	// ReadyPath is what an API server answers without credentials while it works.
	ReadyPath string
	// DataFolders are those under /var/lib that can be on another disk.
	DataFolders []string
	// Helpers is a folder with programs such as iptables, for hosts that lack them. It may be empty.
	Helpers string
	// StaticPods is the folder whose pods a node runs without an API.
	StaticPods                          string
	AdminKubeconfig, KubeletCertificate string
	// Database is etcd's file.
	Database string
	// Data is all that it makes, for a reset.
	Data []string
}
