package rules

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/kube"
)

func nodeConditions(s Site) (findings Findings) {
	pressures := map[corev1.NodeConditionType]string{
		corev1.NodeMemoryPressure: "memory", corev1.NodeDiskPressure: "disk space or inodes", corev1.NodePIDPressure: "process IDs",
	}
	for _, node := range s.Live.Nodes() {
		fix := "Check that the host is on, and read 'journalctl -u kubelet' there."
		if kube.IsWindows(node) {
			fix = `Check that the host is on, and read the kubelet's log there. Slipway keeps it in C:\var\log\slipway.`
		}
		if ready, reason := kube.NodeReady(node); !ready {
			findings = append(findings, s.onHost([]string{node.Name}, Error, "node-not-ready",
				fmt.Sprintf("%s is not ready: %s.", node.Name, strings.TrimSuffix(reason, ".")),
				fix))
		}
		for _, condition := range node.Status.Conditions {
			if what := pressures[condition.Type]; what != "" && condition.Status == corev1.ConditionTrue {
				findings = append(findings, s.onHost([]string{node.Name}, Error, "resources-low",
					fmt.Sprintf("%s is short of %s, so its kubelet evicts pods.", node.Name, what), "Free some, or give it more."))
			}
		}
	}
	return findings
}
