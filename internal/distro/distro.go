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

// Outline is what a cluster's settings say of it.
type Outline struct {
	Name    string
	Version spec.Version
	// Endpoint has no Host when the cluster has none.
	Endpoint             spec.Endpoint
	PodCIDR, ServiceCIDR netip.Prefix
	ProxyMode            spec.ProxyMode
	// Adopted is true when another tool made it, and OutsideEtcd when that tool still runs its etcd.
	Adopted, OutsideEtcd, HasProxy bool
}

// Layout is where a distribution keeps things on a host.
type Layout struct {
	// StaticPods is the folder whose pods a node runs without an API.
	StaticPods string
	// Login is the admin's kubeconfig. FirstLogin works before a new cluster has given that its rights.
	Login, FirstLogin string
	// Database is etcd's file, and KubeletLogin the kubelet's certificate.
	Database, KubeletLogin string
	// Data is all that it makes, for a reset.
	Data []string
}

// Installer gives the tasks that build and change one cluster.
type Installer interface {
	Images(model.Node) []artifact.ImageName
	// Service runs the node, and Tools are for setting it up and debugging it.
	Service(model.Node) (node.Service, error)
	Tools(model.Node) node.Files
	// OwnTools are those that Slipway needs on an adopted host, in a folder of its own. Adopt makes that a member.
	OwnTools(model.Node) node.Files
	Adopt(model.Node, Membership) node.Task
	// MayJoin says why no new node would work in an adopted cluster. It is empty when one would.
	MayJoin(context.Context, *kube.Reader) (string, error)
	// Found makes a new cluster, and Restore a former one. Both write vip first, as the cluster needs its endpoint from the start.
	Found(n model.Node, held Membership, vip node.Files) node.Task
	Restore(n model.Node, held Membership, vip node.Files, keys host.Texts, snapshot etcd.Snapshot) node.Task
	Join(model.Node, Membership, Sponsor) node.Task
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

// Drift is how the file differs from what a control-plane member was set up with.
type Drift struct {
	// Any is true when it differs at all, Restarts when components must restart for it, and Endpoint when that moves.
	Any, Restarts, Endpoint bool
	Fixed                   []Fixed
}

// Fixed is a change that a live cluster cannot make.
type Fixed struct {
	// Subject is a path into the cluster file, and Reason a sentence.
	Subject, Reason string
}

// Sponsor gives a control-plane host that works, and the API through it. It is called once the cluster exists.
type Sponsor func() (host.Reader, *kube.Client)

// State is what a host holds.
type State int

// The states.
const (
	Blank State = iota
	// Unfinished is a host on which Slipway began to found, join or leave a cluster, and did not end.
	Unfinished
	Member
	// Foreign is a host with Kubernetes' files that Slipway did not put there.
	Foreign
)

// Membership is what a host holds.
type Membership struct {
	State State
	// CA is the fingerprint by which the cluster is known. It may be empty unless State is Member.
	CA     string
	Record Record
	// Version and APIPort are those of the host's API server, if it has one.
	Version spec.Version
	APIPort int
	// Traces are the files that make a host Foreign.
	Traces []string
	// Adoptable is a Foreign host that is a node of this distribution.
	Adoptable bool
}

// HoldsCluster reports whether CA is that of a cluster. What an unfinished founder holds has never been one.
func (m Membership) HoldsCluster() bool {
	return m.CA != "" && (m.State == Member || m.State == Unfinished && !m.Record.Founder)
}

// RecordFormat is the version of Record.
const RecordFormat = "slipway/v1"

// Record is what a host was set up as. It lives on the host.
type Record struct {
	APIVersion string     `json:"apiVersion"`
	Cluster    string     `json:"cluster"`
	Node       string     `json:"node"`
	Address    netip.Addr `json:"address"`
	Role       spec.Role  `json:"role"`
	// Founder is true on the host that made the cluster. It matters only while that is unfinished.
	Founder bool `json:"founder,omitempty"`
	// Adopted is true on a host that another tool made a node.
	Adopted bool `json:"adopted,omitempty"`
	// Settings is on control-plane hosts only. Changing is true while the host, or the cluster, may have others.
	Settings string `json:"settings,omitempty"`
	Changing bool   `json:"changing,omitempty"`
}
