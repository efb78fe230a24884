package desired

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/component-helpers/resource"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/chart"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/verify"
	"github.com/slipway-k8s/slipway/internal/vip"
)

// Stack is all that a run installs, at the versions of its artifacts.
type Stack struct {
	Picker    *artifact.Picker
	Installer distro.Installer
	// PodNetwork is the zero Addon when the file has none. OnTop are the other add-ons.
	PodNetwork addon.Addon
	OnTop      []addon.Addon
	Releases   []chart.Release
	// ProbeSettings tell verify its images.
	ProbeSettings []*unstructured.Unstructured
	// Full are the nodes that cannot reserve memory yet.
	Full []FullNode

	software map[netip.Addr]Software
	drift    map[netip.Addr]distro.Drift
}

// Software is what one selected host gets.
type Software struct {
	distro.Software
	// VIP is empty for a worker, and when the file has no VIP.
	VIP  node.Files
	Seat vip.Seat
}

// FullNode is one whose pods have asked for memory that it would reserve. A kubelet that starts with less rejects those that no longer fit.
type FullNode struct {
	Name           string
	Reserved, Free int64
}

// WithStack picks the artifacts. The picker keeps the first that it lacks, which is then the cause of any error.
func (c Cluster) WithStack(now state.Cluster, picker *artifact.Picker, secrets *redact.Set) (_ Cluster, err error) {
	if network := parts.Networks[c.Network.CNI]; c.HasWindows() && (network == nil || network.Windows == nil) {
		return c, c.Unsupported("network.cni", "Windows hosts need flannel or Calico, run by Slipway.",
			"Choose one of the two. In an adopted cluster, add cni to claim.")
	}
	c.Stack = &Stack{Picker: picker, software: map[netip.Addr]Software{}, drift: map[netip.Addr]distro.Drift{}}
	c.markFullNodes(now)
	if c.Installer, err = c.Distribution.Installer(c.Cluster, picker, secrets); err != nil {
		return c, err
	}
	if c.PodNetwork, c.OnTop, err = parts.Build(c.Cluster, picker); err != nil {
		return c, err
	}
	for _, entry := range c.Charts {
		c.Releases = append(c.Releases, chart.Open(c.File, entry, picker))
	}
	for _, h := range now.ControlPlane() {
		c.drift[h.Address] = c.Installer.Compare(h.Membership)
	}
	for _, h := range c.Selected.Where((*state.Host).Answers) {
		if c.software[h.Address], err = c.softwareOf(c.Node(h)); err != nil {
			return c, err
		}
	}
	windowsImage := ""
	if c.HasWindows() {
		windowsImage = picker.Reference(verify.WindowsImage)
	}
	c.ProbeSettings, err = kube.FromTyped(verify.Settings(picker.Reference(verify.Image), windowsImage))
	return c, err
}

func (c Cluster) softwareOf(n model.Node) (software Software, err error) {
	if software.Software, err = c.Installer.Software(n); err != nil || c.VIP == nil || !n.IsControlPlane() {
		return software, err
	}
	software.Seat = vip.SeatOf(c.Cluster, n, c.Picker.Reference(c.VIP.Image), c.Layout.AdminKubeconfig)
	software.VIP, err = c.VIP.Files(software.Seat, c.VIP.StaticPods)
	return software, err
}

// markFullNodes gives c a model of its own. A node whose pods were not seen counts as full.
func (c *Cluster) markFullNodes(now state.Cluster) {
	cluster := *c.Cluster
	cluster.Nodes = slices.Clone(cluster.Nodes)
	for _, h := range c.LacksReservation(now) {
		full := FullNode{Name: h.Name, Reserved: c.ReservedMemory(c.Node(h))}
		if pods, seen := now.Pods[h.Name]; seen {
			full.Free = unrequestedMemory(now.Node(h.Name), pods)
		}
		if full.Free < full.Reserved {
			cluster.Nodes[c.index[h.Address]].Full, c.Full = true, append(c.Full, full)
		}
	}
	c.Cluster = &cluster
}

func unrequestedMemory(node *corev1.Node, pods []corev1.Pod) int64 {
	free := node.Status.Allocatable.Memory().Value()
	for _, pod := range pods {
		if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			requests := resource.PodRequests(&pod, resource.PodResourcesOptions{})
			free -= requests.Memory().Value()
		}
	}
	return free
}

// Software is for a selected host.
func (s *Stack) Software(h *state.Host) Software { return s.software[h.Address] }

// Drift is how the file differs from what a control-plane member was set up with.
func (s *Stack) Drift(h *state.Host) distro.Drift { return s.drift[h.Address] }

// AllAddons has the pod network first.
func (s *Stack) AllAddons() []addon.Addon { return append([]addon.Addon{s.PodNetwork}, s.OnTop...) }

// Unsupported refuses a change that a cluster cannot make.
func (c Cluster) Unsupported(subject, message, fix string) error {
	return rules.Refuse(rules.At(c.File, rules.Error, "not-supported", subject, message, fix))
}
