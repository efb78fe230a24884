package rules

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
)

func cniRangeMismatch(s Site) (findings Findings) {
	for _, given := range s.Live.Ranges {
		var hosts, blocks []string
		for _, node := range s.Live.Nodes() {
			if block, err := netip.ParsePrefix(node.Spec.PodCIDR); err == nil && block.Addr().Is4() && !given.Prefix.Contains(block.Addr()) {
				hosts, blocks = append(hosts, node.Name), append(blocks, fmt.Sprintf("%s has %s", node.Name, block))
			}
		}
		if len(hosts) == 0 {
			continue
		}
		finding := place{subject: "ConfigMap " + given.Namespace + "/" + given.ConfigMap}.finding(Error, "cni-range-mismatch",
			fmt.Sprintf("The pod network is set up for %s, and nodes have blocks outside it: %s.", given.Prefix, some(blocks, 3)),
			"Set it to the cluster's pod range, and restart its pods.").On(hosts...)
		if pods := s.Live.PodCIDR; pods.IsValid() {
			finding = finding.run("kubectl -n %[1]s get configmap %[2]s -o yaml | sed 's|%[3]s|%[4]s|' | kubectl replace -f - && "+
				"kubectl -n %[1]s delete pods -l %[5]s", given.Namespace, given.ConfigMap, given.Prefix, pods, given.Pods)
		}
		for _, pod := range s.Live.Pods() {
			if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.ConfigMap != nil && v.ConfigMap.Name == given.ConfigMap }) {
				finding.stops = append(finding.stops, facts.WorkloadOf(pod))
			}
		}
		findings = append(findings, finding)
	}
	return findings
}

// DNSService is the cluster's name server, or nil.
func DNSService(live *facts.Cluster) *corev1.Service {
	for _, service := range facts.Typed[*corev1.Service](live.Objects) {
		if service.Namespace == "kube-system" && service.Labels["k8s-app"] == "kube-dns" {
			return service
		}
	}
	return nil
}

func dnsServersDown(s Site) Findings {
	service := DNSService(s.Live)
	if service == nil || len(service.Spec.Selector) == 0 || !s.canSee("Pod") {
		return nil
	}
	finding := place{subject: "Service kube-system/" + service.Name}.finding(Error, "dns-broken", "No DNS server runs, so no name resolves in the cluster.",
		"Scale the Deployment coredns in kube-system up, or install it.")
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	for _, pod := range s.Live.Pods() {
		if pod.Namespace != service.Namespace || !selector.Matches(labels.Set(pod.Labels)) || pod.DeletionTimestamp != nil {
			continue
		}
		if kube.PodReady(pod) {
			return nil
		}
		finding.Message, finding.Fix, finding.stops = "No DNS server is ready: "+kube.TroubleOf(pod).Text+".", dnsFix, []string{facts.WorkloadOf(pod)}
	}
	finding, _ = s.kubeadmAddon(finding, "Deployment", "coredns")
	return Findings{finding}
}
