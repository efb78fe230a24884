package distro

import (
	"fmt"

	"github.com/slipway-k8s/slipway/internal/model"
)

const kubeletFormat, kubeletKind = "kubelet.config.k8s.io/v1beta1", "KubeletConfiguration"

type kubeletConfiguration struct {
	APIVersion                  string    `json:"apiVersion"`
	Kind                        string    `json:"kind"`
	CgroupDriver                string    `json:"cgroupDriver,omitempty"`
	FailCgroupV1                *bool     `json:"failCgroupV1,omitempty"`
	FailSwapOn                  *bool     `json:"failSwapOn,omitempty"`
	ServerTLSBootstrap          bool      `json:"serverTLSBootstrap,omitempty"`
	ResolvConf                  string    `json:"resolvConf,omitempty"`
	EvictionHard                evictions `json:"evictionHard,omitzero"`
	ImageGCHighThresholdPercent int       `json:"imageGCHighThresholdPercent,omitempty"`
	ImageGCLowThresholdPercent  int       `json:"imageGCLowThresholdPercent,omitempty"`

	KubeReserved                    reservation `json:"kubeReserved,omitzero"`
	SystemReserved                  reservation `json:"systemReserved,omitzero"`
	ShutdownGracePeriod             string      `json:"shutdownGracePeriod,omitempty"`
	ShutdownGracePeriodCriticalPods string      `json:"shutdownGracePeriodCriticalPods,omitempty"`
}

type reservation struct {
	Memory string `json:"memory"`
}

// evictions has all five signals, because the kubelet drops its defaults for the others once one is set.
type evictions struct {
	Memory      string `json:"memory.available"`
	NodeBytes   string `json:"nodefs.available"`
	NodeInodes  string `json:"nodefs.inodesFree"`
	ImageBytes  string `json:"imagefs.available"`
	ImageInodes string `json:"imagefs.inodesFree"`
}

// ClusterKubelet gives the kubelet's settings that all nodes share.
func ClusterKubelet(cluster *model.Cluster) (string, error) {
	return Patched(kubeletConfiguration{APIVersion: kubeletFormat, Kind: kubeletKind, CgroupDriver: "systemd"}, cluster.Kubernetes.Patches.Kubelet)
}

// NeedsCgroupV1 is true only once the rule cgroup-v1 has been waived.
func NeedsCgroupV1(cluster *model.Cluster, n model.Node) bool {
	return !n.Facts.CgroupV2 && cluster.Version.AtLeast(1, 35)
}

// largeDisk is where the kubelet's default, to keep 15% free, starts to waste more than any node needs.
const largeDisk = 100 << 30

// NodeKubelet gives the kubelet's settings that follow from one host's facts and entry.
func NodeKubelet(cluster *model.Cluster, n model.Node) (string, error) {
	settings := kubeletConfiguration{APIVersion: kubeletFormat, Kind: kubeletKind, ResolvConf: n.Facts.ResolvConf(), ServerTLSBootstrap: cluster.SignedKubelets}
	if NeedsCgroupV1(cluster, n) {
		settings.FailCgroupV1 = new(false)
	}
	if n.Facts.SharedKernel {
		settings.FailSwapOn = new(false)
	}
	if n.Facts.Disks[0].Bytes > largeDisk {
		settings.EvictionHard = evictions{Memory: "100Mi", NodeBytes: "2Gi", NodeInodes: "5%", ImageBytes: "3Gi", ImageInodes: "5%"}
		settings.ImageGCHighThresholdPercent, settings.ImageGCLowThresholdPercent = 95, 90
	}
	if reserved := cluster.ReservedMemory(n); reserved > 0 {
		half := reservation{fmt.Sprint(reserved/2>>20, "Mi")}
		settings.KubeReserved, settings.SystemReserved = half, half
	}
	if cluster.SetsShutdown(n) {
		settings.ShutdownGracePeriod, settings.ShutdownGracePeriodCriticalPods = model.ShutdownPeriod.String(), (model.ShutdownPeriod / 3).String()
	}
	// This file wins over the cluster's settings, so the patch must win here too.
	text, err := Patched(settings, cluster.Kubernetes.Patches.Kubelet)
	if err != nil || n.Kubelet == "" {
		return text, err
	}
	return Merged(text, n.Kubelet)
}
