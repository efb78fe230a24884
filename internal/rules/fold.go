package rules

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// fold takes sorted findings, and makes each that follows from an earlier one a symptom of it. Unready pods go the same way,
// but for those on excused nodes.
func fold(findings Findings, live *facts.Cluster, excused func(node string) bool) Findings {
	var f folding
	for _, finding := range findings {
		f.add(finding)
	}
	if live != nil {
		f.addPods(live, excused)
	}
	return f.roots.ByCause()
}

type folding struct {
	roots Findings
	// possible has, by a rule and a host, the first root that could cause such a finding there. No host stands for any.
	possible map[[2]string]int
	// stopped has the root by a workload that it keeps from starting, and by the nodes on which it keeps all pods from starting.
	stopped map[string]int
}

// anyHost is the key for a finding about the whole cluster, which any host's fault can cause.
const anyHost = "*"

func (f *folding) causeOf(finding Finding) (root int, ok bool) {
	if root, ok = f.possible[[2]string{finding.Rule, ""}]; ok {
		return root, true
	}
	hosts := finding.Hosts
	// One node's fault can cut every other node off from DNS.
	if len(hosts) == 0 || finding.Rule == "dns-broken" {
		hosts = []string{anyHost}
	}
	for _, host := range hosts {
		if root, ok = f.possible[[2]string{finding.Rule, host}]; ok {
			return root, true
		}
	}
	return 0, false
}

func (f *folding) add(finding Finding) {
	if f.possible == nil {
		f.possible, f.stopped = map[[2]string]int{}, map[string]int{}
	}
	root, folded := f.causeOf(finding)
	if line, _, _ := strings.Cut(finding.Message, "\n"); folded {
		f.roots[root].Symptoms = append(f.roots[root].Symptoms, finding.Rule+": "+line)
	} else {
		root, f.roots = len(f.roots), append(f.roots, finding)
	}
	if finding.Severity != Error {
		return
	}
	hosts := append([]string{anyHost}, finding.Hosts...)
	if len(finding.Hosts) == 0 {
		hosts = []string{""}
	}
	switch finding.Rule {
	case "host-unreachable", "node-missing":
		// A lost quorum or endpoint has a fix of its own, whichever hosts are gone.
		if len(finding.Hosts) > 0 {
			hosts = finding.Hosts
		}
	case "etcd-alarm":
		// Its host is only the one on which to run the command.
		hosts = []string{""}
	}
	for _, effect := range Catalog[ranks[finding.Rule]].Causes {
		for _, host := range hosts {
			keepFirst(f.possible, [2]string{effect, host}, root)
		}
	}
	for _, workload := range append(finding.stops, finding.Subject) {
		keepFirst(f.stopped, workload, root)
	}
	if finding.Rule == "node-not-ready" || causes(finding.Rule, "cni-missing") || finding.Rule == "cni-missing" {
		for _, host := range hosts {
			keepFirst(f.stopped, "node "+host, root)
		}
	}
}

func keepFirst[Key comparable](roots map[Key]int, key Key, root int) {
	if _, taken := roots[key]; !taken {
		roots[key] = root
	}
}

// stopperOf is the root that keeps a pod from starting. An app that crashes on a working node has a fault of its own.
func (f *folding) stopperOf(pod *corev1.Pod, ready map[string]bool) (root int, ok bool) {
	if root, ok = f.stopped[facts.WorkloadOf(pod)]; ok {
		return root, true
	}
	node := pod.Spec.NodeName
	if node == "" && len(ready) == 0 {
		node = anyHost
	} else if node == "" || ready[node] && pod.Status.Phase != corev1.PodPending {
		return 0, false
	}
	if root, ok = f.stopped["node "+node]; !ok {
		root, ok = f.stopped["node "]
	}
	return root, ok
}

func (f *folding) addPods(live *facts.Cluster, excused func(node string) bool) {
	ready := live.ReadyNodes()
	var explained grouping[int, string]
	var others grouping[string, *corev1.Pod]
	for _, pod := range live.Pods() {
		if !facts.Unready(pod) || excused(pod.Spec.NodeName) {
			continue
		}
		if root, ok := f.stopperOf(pod, ready); ok {
			explained.add(root, facts.WorkloadOf(pod))
		} else {
			others.add(facts.WorkloadOf(pod), pod)
		}
	}
	for root, workloads := range explained.all {
		f.roots[root].Symptoms = append(f.roots[root].Symptoms,
			fmt.Sprintf("workload-not-ready: %s of %s.", podCount(len(workloads)), some(distinct(workloads), 4)))
	}
	for workload, pods := range others.all {
		finding := place{subject: workload}.finding(Warning, "workload-not-ready",
			fmt.Sprintf("%s: %s.", podCount(len(pods)), strings.TrimSuffix(kube.TroubleOf(pods[0]).Text, ".")),
			fmt.Sprintf("Read 'kubectl -n %s describe pod %s', and its log.", pods[0].Namespace, pods[0].Name))
		f.roots = append(f.roots, finding)
	}
	for i, root := range f.roots {
		const limit = 8
		if len(root.Symptoms) > limit {
			f.roots[i].Symptoms = slices.Concat(root.Symptoms[:limit-1], []string{fmt.Sprintf("and %d more", len(root.Symptoms)-limit)},
				root.Symptoms[len(root.Symptoms)-1:])
		}
	}
}

func podCount(count int) string {
	if count == 1 {
		return "1 unready pod"
	}
	return fmt.Sprintf("%d unready pods", count)
}
