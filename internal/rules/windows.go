package rules

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/spec"
)

func windowsUnsupported(in Input) (findings Findings) {
	for i, host := range in.Hosts {
		if host.OS != spec.Windows {
			continue
		}
		if host.Role == spec.RoleControlPlane {
			findings = append(findings, At(in.File, Error, "windows-unsupported", HostSubject(i, "role"),
				fmt.Sprintf("%.63s runs Windows, and the control plane runs only on Linux.", host.Name), "Make it a worker."))
		}
		if in.Kubernetes.Distribution == spec.K3s {
			findings = append(findings, At(in.File, Error, "windows-unsupported", HostSubject(i, "os"),
				fmt.Sprintf("%.63s runs Windows, which k3s does not support.", host.Name), "Use 'distribution: kubeadm', or remove the host."))
		}
	}
	return findings
}

func windowsVXLAN(in Input) (findings Findings) {
	flannel := in.Network.Flannel
	if !in.HasWindows() || in.Network.CNI != spec.CNIFlannel || flannel.Backend != spec.FlannelVXLAN {
		return nil
	}
	if flannel.VNI < spec.WindowsMinVNI {
		findings = append(findings, At(in.File, Error, "windows-vxlan", "network.flannel.vni",
			fmt.Sprintf("Windows needs a VNI of %d or more on every node, and the file sets %d.", spec.WindowsMinVNI, flannel.VNI), "Remove vni; Slipway then picks the right one."))
	}
	if flannel.Port != spec.WindowsVXLANPort {
		findings = append(findings, At(in.File, Error, "windows-vxlan", "network.flannel.port",
			fmt.Sprintf("Windows speaks VXLAN only on UDP %d, and the file sets %d.", spec.WindowsVXLANPort, flannel.Port), "Remove port; Slipway then picks the right one."))
	}
	return findings
}

func daemonSetWithoutOS(in Input) (findings Findings) {
	if !in.HasWindows() {
		return nil
	}
	for _, object := range in.Objects {
		if daemons, ok := object.Typed.(*appsv1.DaemonSet); ok && !selectsOS(daemons.Spec.Template.Spec) {
			findings = append(findings, about(object, Warning, "daemonset-without-os",
				"The DaemonSet selects no operating system, so its pods also land on Windows nodes.", "Add 'nodeSelector: {kubernetes.io/os: linux}' to its pod template."))
		}
	}
	return findings
}

func selectsOS(pod corev1.PodSpec) bool {
	if pod.NodeSelector[corev1.LabelOSStable] != "" {
		return true
	}
	if pod.Affinity == nil || pod.Affinity.NodeAffinity == nil || pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return false
	}
	// Terms are alternatives, so each one has to name the system.
	for _, term := range pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		if !slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool { return r.Key == corev1.LabelOSStable }) {
			return false
		}
	}
	return true
}
