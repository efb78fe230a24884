package rules

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/spec"
)

func windowsUnsupported(in Input) (findings Findings) {
	for i, host := range in.Hosts {
		if host.OS != spec.Windows {
			continue
		}
		if host.IsControlPlane() {
			findings = append(findings, At(in.File, Error, "windows-unsupported", HostSubject(i, "role"),
				fmt.Sprintf("%.63s runs Windows, and the control plane runs only on Linux.", host.Name), "Make it a worker."))
		}
		if in.Kubernetes.Distribution == spec.K3s {
			findings = append(findings, At(in.File, Error, "windows-unsupported", HostSubject(i, "os"),
				fmt.Sprintf("%.63s runs Windows, which k3s does not support.", host.Name), "Use 'distribution: kubeadm', or remove the host."))
		}
		for _, field := range []string{"system", "local"} {
			if in.Has(HostSubject(i, field)) {
				findings = append(findings, At(in.File, Error, "windows-unsupported", HostSubject(i, field),
					fmt.Sprintf("%.63s runs Windows, and %s is only for Linux.", host.Name, field), "Take it out of the host's entry."))
			}
		}
	}
	if subject := notForWindows(in.Network); subject != "" && in.HasWindows() {
		findings = append(findings, At(in.File, Error, "windows-unsupported", subject, "Slipway cannot give Windows nodes this pod network.",
			"Use flannel with VXLAN, Calico with VXLAN and no BGP peers, or Calico with 'encapsulation: none'."))
	}
	return findings
}

// notForWindows is the field that stands in the way, if any.
func notForWindows(network spec.Network) string {
	switch calico := network.CNI == spec.CNICalico; {
	case network.CNI == spec.CNINone:
		return "network.cni"
	case network.CNI == spec.CNIFlannel && network.Flannel.Backend == spec.FlannelHostGW:
		return "network.flannel.backend"
	case calico && network.Calico.Encapsulation == spec.CalicoIPIP:
		return "network.calico.encapsulation"
	case calico && network.Calico.Encapsulation == spec.CalicoVXLAN && len(network.Calico.BGP.Peers) > 0:
		return "network.calico.bgp"
	}
	return ""
}

const selectLinux = "Add 'nodeSelector: {kubernetes.io/os: linux}' to its pod template."

func windowsVXLAN(in Input) (findings Findings) {
	flannel := in.Network.Flannel
	if !in.HasWindows() || in.Network.CNI != spec.CNIFlannel || flannel.Backend != spec.FlannelVXLAN {
		return nil
	}
	if flannel.VNI < spec.WindowsMinVNI {
		findings = append(findings, At(in.File, Error, "windows-vxlan", "network.flannel.vni",
			fmt.Sprintf("Windows needs a VNI of %d or more on every node, and the file sets %d.", spec.WindowsMinVNI, flannel.VNI),
			"Remove vni; Slipway then picks the right one."))
	}
	if flannel.Port != spec.WindowsVXLANPort {
		findings = append(findings, At(in.File, Error, "windows-vxlan", "network.flannel.port",
			fmt.Sprintf("Windows speaks VXLAN only on UDP %d, and the file sets %d.", spec.WindowsVXLANPort, flannel.Port),
			"Remove port; Slipway then picks the right one."))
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
				"The DaemonSet selects no operating system, so its pods also land on Windows nodes.", selectLinux))
		}
	}
	return findings
}

func selectsOS(pod corev1.PodSpec) bool {
	if pod.NodeSelector[corev1.LabelOSStable] != "" || pod.RuntimeClassName != nil && strings.HasPrefix(*pod.RuntimeClassName, "windows") {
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
