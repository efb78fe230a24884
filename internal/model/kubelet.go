package model

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// chosenKubelet is what the user has set of the kubelet's settings for which Slipway has a default.
type chosenKubelet struct {
	FailSwapOn                   *bool
	KubeReserved, SystemReserved struct{ Memory json.RawMessage }
	ReservedMemory               []json.RawMessage
	FeatureGates                 struct{ GracefulNodeShutdown *bool }

	ShutdownGracePeriod, ShutdownGracePeriodCriticalPods string
	ShutdownGracePeriodByPodPriority                     []json.RawMessage
}

// chosenKubelet reads the file's patches, over an adopted cluster's own settings.
func (c *Cluster) chosenKubelet(n Node) (chosen chosenKubelet) {
	_ = yaml.Unmarshal([]byte(c.Inherited.Kubelet), &chosen) // the kubelets run with it
	// kubeadm stores these also when nobody has set them.
	if chosen.ShutdownGracePeriod == "0s" {
		chosen.ShutdownGracePeriod, chosen.ShutdownGracePeriodCriticalPods = "", ""
	}
	for _, patch := range []spec.Patch{c.Kubernetes.Patches.Kubelet, n.Kubelet} {
		_ = yaml.Unmarshal([]byte(patch), &chosen) // the file's check judges the patch
	}
	return chosen
}

// KeepsSwap is true when the user has told the kubelet to run with swap.
func (c *Cluster) KeepsSwap(n Node) bool {
	fails := c.chosenKubelet(n).FailSwapOn
	flagged := n.Facts.SwapFlag && !c.Traits.EmbeddedKubelet || strings.Contains(string(c.Kubernetes.Patches.K3s), "fail-swap-on=false")
	return fails != nil && !*fails || flagged || n.Adopted && n.Facts.KubeletAllowsSwap
}

// hasDefaults is false where the kubelet has settings that Slipway cannot see, and would override.
func (c *Cluster) hasDefaults(n Node) bool { return !n.Adopted && !c.Bootstrapped && !n.IsWindows() }

// ReservedMemory is the bytes that Slipway keeps from pods, for the system, the kubelet and the runtime. It is 0 where the user has chosen that.
// It goes in steps, as a host's memory changes a little with each kernel.
func (c *Cluster) ReservedMemory(n Node) int64 {
	chosen := c.chosenKubelet(n)
	if !c.hasDefaults(n) || n.Full || len(chosen.KubeReserved.Memory)+len(chosen.SystemReserved.Memory)+len(chosen.ReservedMemory) > 0 {
		return 0
	}
	step, _ := slices.BinarySearch([]int64{3 << 30, 6 << 30, 12 << 30, 24 << 30, 48 << 30}, n.Facts.MemoryBytes)
	return []int64{256, 512, 768, 1024, 1536, 2048}[step] << 20
}

// ShutdownPeriod is how long pods get to stop before their host does. It is the most that Debian's and Ubuntu's unattended-upgrades let logind wait.
const ShutdownPeriod = 30 * time.Second

// SetsShutdown is true where a node gets ShutdownPeriod. The kubelet refuses it beside most settings of the user's for the same thing.
func (c *Cluster) SetsShutdown(n Node) bool {
	chosen := c.chosenKubelet(n)
	gate := chosen.FeatureGates.GracefulNodeShutdown
	return c.hasDefaults(n) && (gate == nil || *gate) &&
		len(chosen.ShutdownGracePeriod)+len(chosen.ShutdownGracePeriodCriticalPods)+len(chosen.ShutdownGracePeriodByPodPriority) == 0
}
