package distro

import (
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
)

// Installer gives the tasks that build and change one cluster. Where a distribution has no such work, a task in a result is nil.
type Installer interface {
	Software(model.Node) (Software, error)
	// Init makes a new cluster, and Restore a former one. Both write vip first, as the cluster needs its endpoint from the start.
	Init(n model.Node, held Membership, vip node.Files) node.Task
	Restore(n model.Node, held Membership, vip node.Files, keys host.Texts, snapshot etcd.Snapshot) node.Task
	Join(model.Node, Membership) ClusterTask
	// Record is what a host notes once it has joined, or has the file's settings.
	Record(model.Node) Record
	// Admission is the work in the cluster that comes with the joins of some nodes.
	Admission([]model.Node) Admission
	// Compare says how the file differs from what a control-plane member was set up with, and Update how it gets there.
	Compare(Membership) Drift
	// first is true for the first host of an upgrade.
	Update(n model.Node, held Membership, first bool, wait time.Duration) Update
}

// JoinSource gives a control-plane host that works, and the API through it.
type JoinSource func() (host.Reader, *kube.Client)

// ClusterTask is work on a host that needs the running cluster. Only its Apply calls the source.
type ClusterTask func(JoinSource) node.Task

// Software is what one node runs.
type Software struct {
	// Service runs the node, and ServiceName is what a plan calls it.
	Service     node.Service
	ServiceName string
	// Runtime is nil where the service has its own, or the host keeps the user's. RuntimeTools are the files that it reads afresh each time.
	Runtime      *node.Service
	RuntimeTools node.Files
	// Tools are for setting the node up and debugging it. OwnTools are those that Slipway needs on an adopted host too.
	Tools, OwnTools node.Files
	Images          []artifact.ImageName
	// Load gives the node some images for good, and Unpin lets go of all others that it has given.
	Load, Unpin func([]artifact.Image) node.Task
	// RemovePackages takes away an adopted host's own kubelet, before Service replaces it.
	RemovePackages node.Task
	// FollowEndpoint sends the node to an endpoint that has moved.
	FollowEndpoint node.Task
	// FetchKubeletConfig gives the node the stored settings of the kubelet, before that restarts.
	FetchKubeletConfig node.Task
	// ServingNames keeps the names in an API server's certificate to the file's.
	ServingNames node.Task
}

// Admission is what the cluster needs before and after hosts join.
type Admission struct {
	// ReleaseNames removes what the cluster remembers of nodes that come back as new machines.
	ReleaseNames kube.Task
	// RemoveTokens removes what lets a machine join.
	RemoveTokens kube.Task
}

// Update takes a control-plane member to the file's settings.
type Update struct {
	// StoreConfig runs on one host, before any joins or restarts.
	StoreConfig ClusterTask
	// Reconfigure restarts the components whose settings change. Without it, they come with the node's Service.
	Reconfigure node.Task
	// UpgradeProxy runs on the last host of an upgrade, where Reconfigure leaves kube-proxy alone.
	UpgradeProxy ClusterTask
	// RecordConfig notes on the host that it has the settings.
	RecordConfig node.Task
}

// JoinChecker is a Distribution whose adopted clusters may be unfit for new nodes.
type JoinChecker interface {
	// JoinObstacle is empty when a new node would work.
	JoinObstacle(context.Context, *kube.Reader, *model.Cluster) (string, error)
}

// QuotaSetter is an Installer that can change etcd's quota on a host while the API takes no write.
type QuotaSetter interface {
	EtcdQuota(context.Context, host.Reader) (current, wanted int64, err error)
	SetEtcdQuota(ctx context.Context, machine *host.Host, quota int64, wait time.Duration) error
}
