package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func poolLabel(addresses spec.Range, name string) string {
	return fmt.Sprintf("%s (pool %.63s)", addresses, name)
}

// filePools are the names that Slipway makes pools of, and advertises. A live cluster has them as objects.
func (in Input) filePools() (names []string) {
	for _, pool := range in.LoadBalancer.Pools {
		if in.Live == nil {
			names = append(names, pool.Name)
		}
	}
	return names
}

// objectPools leaves out an object that stands for one of the file's pools.
func (in Input) objectPools() (claims []claim) {
	for _, pool := range manifest.Pools(in.Objects) {
		for _, addresses := range pool.Ranges {
			if !slices.Contains(in.filePools(), pool.GetName()) {
				claims = append(claims, claim{Range: addresses, place: placeOf(pool.Object), label: poolLabel(addresses, pool.GetName()), layer2: pool.Layer2})
			}
		}
	}
	return claims
}

func badPoolRanges(in Input) (findings Findings) {
	for _, pool := range manifest.Pools(in.Objects) {
		for _, text := range pool.Invalid {
			findings = append(findings, about(pool.Object, Error, "invalid-value", fmt.Sprintf("%.60q is no range of addresses.", text),
				"Write a CIDR, or two whole addresses with the lower one first, as in 192.168.64.180-192.168.64.189."))
		}
	}
	return findings
}

func poolNotAdvertised(in Input) (findings Findings) {
	if !in.canSee("IPAddressPool", "L2Advertisement", "BGPAdvertisement") {
		return nil
	}
	names := in.filePools()
	for _, pool := range manifest.Pools(in.Objects) {
		if !pool.Advertised && !slices.Contains(in.filePools(), pool.GetName()) {
			finding := about(pool.Object, Error, "pool-not-advertised", "Nothing advertises the pool, so its Services get addresses that nobody can reach.",
				"Add an L2Advertisement that names it.")
			if in.Live != nil {
				finding = finding.run("kubectl create -f - <<'END'\n{apiVersion: metallb.io/v1beta1, kind: L2Advertisement, metadata: {name: %[1]q, "+
					"namespace: %[2]q}, spec: {ipAddressPools: [%[1]q]}}\nEND", pool.GetName(), pool.GetNamespace())
			}
			findings = append(findings, finding)
		}
		names = append(names, pool.GetName())
	}
	for _, advertisement := range manifest.Advertisements(in.Objects) {
		for _, name := range advertisement.Pools {
			if !slices.Contains(names, name) {
				findings = append(findings, about(advertisement.Object, Error, "pool-not-advertised",
					fmt.Sprintf("It advertises the pool %s, which does not exist.", name), "Name a pool of the cluster file or of an IPAddressPool."))
			}
		}
	}
	return findings
}

func poolExhausted(s Site) (findings Findings) {
	pools := manifest.Pools(s.Objects)
	_, free := manifest.FreeAddress(pools, facts.Typed[*corev1.Service](s.Objects))
	for _, object := range s.Objects {
		service, ok := object.Typed.(*corev1.Service)
		if !ok || service.Spec.Type != corev1.ServiceTypeLoadBalancer || len(service.Status.LoadBalancer.Ingress) > 0 {
			continue
		}
		finding := about(object, Error, "pool-exhausted", "It has no address, and every address of the pools is in use.",
			"Make a pool larger, or delete a Service that is no longer needed.")
		switch {
		case (free || len(pools) == 0) && s.Now.Sub(service.CreationTimestamp.Time) < time.Minute:
			// Another kind of load balancer may be at work, and takes its time.
			continue
		case len(pools) == 0:
			finding.Message, finding.Fix = "It has no address, and the cluster has no pool to take one from.", "Add a pool, or make it a NodePort Service."
		case free:
			finding.Message, finding.Fix = "It has no address, although a pool has a free one.",
				"Check the address or pool that it asks for, and that MetalLB's controller runs."
		}
		findings = append(findings, finding)
	}
	return findings
}

func noAnnouncer(s Site) Findings {
	nodes := s.Live.Nodes()
	included := func(node *corev1.Node) bool {
		_, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]
		return !excluded
	}
	ignoresLabel := func(set *appsv1.DaemonSet) bool {
		return slices.ContainsFunc(set.Spec.Template.Spec.Containers[0].Args, func(arg string) bool {
			return strings.TrimSuffix(arg, "=true") == "--ignore-exclude-lb"
		})
	}
	if len(manifest.Pools(s.Objects)) == 0 || len(nodes) == 0 || slices.ContainsFunc(nodes, included) ||
		slices.ContainsFunc(facts.Typed[*appsv1.DaemonSet](s.Objects), ignoresLabel) {
		return nil
	}
	return Findings{place{subject: "the nodes"}.finding(Error, "no-announcer",
		"Every node has the label "+corev1.LabelNodeExcludeBalancers+", so none announces the pools' addresses.",
		"Remove it from the nodes that run workloads.").run("kubectl label nodes --all %s-", corev1.LabelNodeExcludeBalancers)}
}

func strictARPOff(s Site) Findings {
	if s.Live.ProxyMode != spec.ProxyIPVS || s.Live.StrictARP || len(s.Layer2Pools()) == 0 {
		return nil
	}
	return Findings{place{subject: "ConfigMap kube-system/kube-proxy"}.finding(Error, "strict-arp-off",
		"kube-proxy uses IPVS without strictARP, so every node answers ARP for the layer-2 pools' addresses.",
		"Set ipvs.strictARP to true, and restart kube-proxy.").
		run("kubectl -n kube-system get configmap kube-proxy -o yaml | sed 's/strictARP: false/strictARP: true/' | kubectl replace -f - && " +
			"kubectl -n kube-system rollout restart daemonset kube-proxy")}
}
