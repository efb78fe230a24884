// Package distro is what every Kubernetes distribution must offer to the workflows.
package distro

import (
	"context"
	"net/netip"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Distribution finds clusters on hosts, and makes an Installer.
type Distribution interface {
	// Survey waits for any command that a killed run left behind, and then says what the host holds.
	Survey(context.Context, host.Reader) (Membership, error)
	// Kubeconfig is the admin's, from a control-plane host.
	Kubeconfig(context.Context, host.Reader) ([]byte, error)
	// Explain says why a host's Kubernetes does not work. It needs no API.
	Explain(context.Context, host.Reader) string
	// Ports are those that it listens on.
	Ports(*spec.Cluster) []model.Port
	// Plane says what a control-plane host has of the control plane.
	Plane(context.Context, host.Reader) (hasEtcd, hasAPIServer bool)
	Installer(*model.Cluster, *artifact.Picker, *redact.Set) (Installer, error)
}

// Installer gives the tasks that build one cluster.
type Installer interface {
	// Settings are what all control-plane hosts share, as a member's Record keeps them.
	Settings() string
	// StaticPods is the folder whose pods a node runs without an API.
	StaticPods() string
	Images(model.Node) []artifact.ImageName
	// Service runs the node, and Tools are for setting it up and debugging it.
	Service(model.Node) (node.Service, error)
	Tools(model.Node) node.Files
	// Found makes a new cluster. It writes vip first, as the cluster needs its endpoint from the start.
	Found(n model.Node, held Membership, vip node.Files) node.Task
	Join(model.Node, Membership, Sponsor) node.Task
	// Forget runs on a sponsor. It takes out of etcd what is left of control-plane hosts that must join afresh.
	Forget([]model.Node) node.Task
	// Tokens removes what lets a machine join.
	Tokens() kube.Task
}

// Sponsor gives a control-plane host that works, and the API through it. It is called once the cluster exists.
type Sponsor func() (host.Reader, *kube.Client)

// State is what a host holds.
type State int

// The states.
const (
	Blank State = iota
	// Unfinished is a host on which Slipway began to found or join a cluster, and did not end.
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
	// Traces are the files that make a host Foreign.
	Traces []string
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
	// Settings is on control-plane hosts only.
	Settings string `json:"settings,omitempty"`
}
