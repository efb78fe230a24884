package workflow

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/facts"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

func initControlPlane(now state.Cluster, want desired.Cluster) op.Phase {
	h := initHost(now, want)
	if h == nil {
		return op.Phase{}
	}
	task := want.Installer.Init(want.Node(h), h.Membership, want.Software(h).VIP)
	return next(h, op.Seq(op.OnHost(h, "Create the control plane", task).With(op.StartsEtcd).Until(op.APIServerReady{Use: true}), holdVIP(want, h)))
}

// growControlPlane takes the hosts in turn, as etcd takes one learner at a time.
func growControlPlane(now state.Cluster, want desired.Cluster) op.Phase {
	return op.OneByOne(joiningControlPlane(now, want), func(h *state.Host) op.Phase {
		return next(h, op.Seq(
			join(want, h, "Join the control plane").With(op.JoinsEtcd).Until(op.APIServerReady{}),
			markNode(want, h),
			holdVIP(want, h),
		))
	})
}

func joinWorkers(want desired.Cluster) op.Phase {
	return op.AllAtOnce(newHosts(want).Where((*state.Host).IsWorker), func(h *state.Host) op.Phase { return next(h, join(want, h, "Join the cluster")) })
}

func join(want desired.Cluster, h *state.Host, title string) op.Phase {
	return op.Run(h, title, op.ClusterTask{Task: want.Installer.Join(want.Node(h), h.Membership)})
}

// releaseNames removes what else the cluster remembers of hosts that come back as new machines.
func releaseNames(want desired.Cluster, hosts state.Hosts) op.Phase {
	return op.InCluster("Free the nodes' names", want.Installer.Admission(slicesx.Map(hosts, want.Node)).ReleaseNames)
}

// reregisterNodes repairs what 'kubectl delete node' leaves behind.
func reregisterNodes(now state.Cluster, want desired.Cluster) op.Phase {
	hasFlannel := want.Network.CNI == spec.CNIFlannel
	return op.OneByOne(members(want), func(h *state.Host) op.Phase {
		software := want.Software(h)
		task := op.Reregister{Service: software.Service, DropPodRange: hasFlannel && h.IsLinux()}
		switch live := now.Node(h.Name); {
		case now.LacksNode(h.Name):
			task.Subject = "restart " + software.ServiceName + " and the node's pods, as its Node was deleted"
		case hasFlannel && hasStalePodRange(want, h, live):
			task.Subject = "delete cni0 and restart the node's pods, as its Node is new and has the pod range " + live.Spec.PodCIDR
		default:
			return op.Phase{}
		}
		return op.Run(h, "Register the node again", task).With(op.RestartsKubelet | controlPlaneOf(h)).After(earlierWorkOn(h)...)
	})
}

// hasStalePodRange is true for a host whose pod network was set up for an earlier Node, so that its pods cannot start or be reached.
func hasStalePodRange(want desired.Cluster, h *state.Host, live *corev1.Node) bool {
	_, stale := h.Facts.StalePodAddress(want.Network.PodCIDR, facts.FirstIPv4(live.Spec.PodCIDR))
	return stale || h.Facts.FlannelOutlived(want.Network.PodCIDR, live)
}

// controlPlaneOf is what stops with a host, or with its kubelet or runtime, either of which may start the static pods anew.
func controlPlaneOf(h *state.Host) (effects op.Effects) {
	if h.IsControlPlane() {
		effects |= op.StopsAPIServer
	}
	if h.RunsEtcd() {
		effects |= op.StopsEtcd
	}
	return effects
}
