// Package distro is what every Kubernetes distribution must offer to the workflows.
package distro

import (
	"context"
	"net/netip"
	"time"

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
	// EtcdFolder is where etcd's data is by the file, else by a member's settings.
	EtcdFolder(file *spec.Cluster, settings string) string
	// Refuses names what a file asks for and it cannot do.
	Refuses(*spec.Cluster) []Fixed
	// Packaged names the add-ons that it runs by itself for a file, and NetworkPolicies if it enforces those.
	Packaged(*spec.Cluster) []string

	// Keys are the files that all control-plane hosts share, and Authority is the CA among them that signs logins.
	Keys(context.Context, host.Reader, Membership) (host.Texts, error)
	Authority(context.Context, host.Reader) (pki.Pair, error)
	// Renew gives a control-plane host new certificates and restarts what uses them. Relogin does that for a kubelet. Neither needs the API.
	Renew(Membership) node.Task
	Relogin(func(context.Context) (pki.Pair, error)) node.Task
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
	// Theirs is true when the settings stay the user's, so that each run reads them anew. Runs are then the parts that they turn on.
	Theirs bool
	Runs   []spec.Part
	// Database is etcd's file, where the settings decide that. Data is what a control-plane host has by them, besides the Layout's.
	Database string
	Data     []string
	// Notes are what the file of an imported cluster should say.
	Notes []string
}

// Layout is where a distribution keeps things on a host.
type Layout struct {
	// Release is the component whose version is the cluster's.
	Release spec.Component
	// OneService is true when a node's service is also its runtime, its kube-proxy and its part of the control plane.
	OneService bool
	// ReadyPath is what an API server answers without a login while it works.
	ReadyPath string
	// DataFolders are those under /var/lib that can be on another disk.
	DataFolders []string
	// Helpers is a folder with programs such as iptables, for hosts that lack them. It may be empty.
	Helpers string
	// StaticPods is the folder whose pods a node runs without an API.
	StaticPods string
	// Login is the admin's kubeconfig.
	Login string
	// Database is etcd's file, and KubeletLogin the kubelet's certificate.
	Database, KubeletLogin string
	// Data is all that it makes, for a reset.
	Data []string
}

// Installer gives the tasks that build and change one cluster.
type Installer interface {
	Images(model.Node) []artifact.ImageName
	// Load gives a node some images for good, and Unpin lets go of all others that it has given.
	Load([]artifact.Image) node.Task
	Unpin([]artifact.Image) node.Task
	// Runtime is the service of the containers, unless Layout has OneService. RuntimeTools are the files that it reads afresh each time.
	Runtime(model.Node) node.Service
	RuntimeTools(model.Node) node.Files
	// Service runs the node, and Tools are for setting it up and debugging it.
	Service(model.Node) (node.Service, error)
	Tools(model.Node) node.Files
	// OwnTools are those that Slipway needs on an adopted host, in a folder of its own.
	OwnTools(model.Node) node.Files
	// MayJoin says why no new node would work in an adopted cluster. It is empty when one would.
	MayJoin(context.Context, *kube.Reader) (string, error)
	// Found makes a new cluster, and Restore a former one. Both write vip first, as the cluster needs its endpoint from the start.
	Found(n model.Node, held Membership, vip node.Files) node.Task
	Restore(n model.Node, held Membership, vip node.Files, keys host.Texts, snapshot etcd.Snapshot) node.Task
	Join(model.Node, Membership, Sponsor) node.Task
	// Admit removes what else the cluster remembers of nodes that come back as new machines.
	Admit([]model.Node) kube.Task
	// Tokens removes what lets a machine join.
	Tokens() kube.Task

	// Compare says how the file differs from what a control-plane member was set up with.
	Compare(Membership) Drift
	// Store puts the file's settings where the cluster keeps them, for the hosts that join or change next.
	Store(model.Node, Membership, Sponsor) node.Task
	// Reconfigure restarts what the stored settings change on a control-plane host. first is true for the first host of an upgrade.
	Reconfigure(n model.Node, held Membership, first bool, wait time.Duration) node.Task
	// Settle records that a control-plane host has the file's settings.
	Settle(model.Node) node.Task
	// Names keeps the names in an API server's certificate to the file's, and Repoint sends a node to a new endpoint.
	Names(model.Node) node.Task
	Repoint(model.Node) node.Task
	// Refresh gives a node the stored settings of the kubelet, before that restarts.
	Refresh() node.Task
}

// Sponsor gives a control-plane host that works, and the API through it. It is called once the cluster exists.
type Sponsor func() (host.Reader, *kube.Client)
