package inspect

import (
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Pool is a set of load-balancer addresses.
type Pool struct {
	// Title is as findings have it in their subject. So are the other titles.
	Title  string   `json:"title"`
	Name   string   `json:"name"`
	Ranges []string `json:"ranges"`
}

// Route is a way from outside to pods: through an Ingress, or straight to a LoadBalancer Service.
type Route struct {
	// Address is empty until there is one. Pool is the name of the one that it is from.
	Address string   `json:"address,omitempty"`
	Pool    string   `json:"pool,omitempty"`
	Ingress string   `json:"ingress,omitempty"`
	Paths   []string `json:"paths,omitempty"`
	Service string   `json:"service"`
	// Exists is false when an Ingress names a Service that is not there.
	Exists   bool     `json:"exists"`
	Selector []string `json:"selector,omitempty"`
	Pods     []Pod    `json:"pods"`
}

// Pod is one that a Service selects.
type Pod struct {
	Name     string `json:"name"`
	Workload string `json:"workload"`
	Node     string `json:"node"`
	Ready    bool   `json:"ready"`
}

func poolsOf(live *facts.Cluster) []Pool {
	pools := []Pool{}
	for _, pool := range manifest.Pools(live.Objects) {
		entry := Pool{Title: manifest.Title(pool.Unstructured), Name: pool.GetName()}
		for _, addresses := range pool.Ranges {
			entry.Ranges = append(entry.Ranges, addresses.String())
		}
		pools = append(pools, entry)
	}
	return pools
}

func routesOf(live *facts.Cluster) []Route {
	index, pools, services := manifest.NewIndex(live.Objects), manifest.Pools(live.Objects), map[string]*corev1.Service{}
	routes := []Route{}
	add := func(route Route) {
		address, _ := netip.ParseAddr(route.Address) // none lies in no pool
		for _, pool := range pools {
			if slices.ContainsFunc(pool.Ranges, func(r spec.Range) bool { return r.Contains(address) }) {
				route.Pool = pool.GetName()
			}
		}
		route.Pods = []Pod{}
		if service := services[route.Service]; service != nil {
			route.Exists = true
			for _, key := range slices.Sorted(maps.Keys(service.Spec.Selector)) {
				route.Selector = append(route.Selector, key+"="+service.Spec.Selector[key])
			}
			for _, pod := range facts.Typed[*corev1.Pod](index.Select(service.Namespace, service.Spec.Selector)) {
				route.Pods = append(route.Pods, Pod{pod.Name, facts.WorkloadOf(pod), pod.Spec.NodeName, kube.PodReady(pod)})
			}
		}
		routes = append(routes, route)
	}
	// Services come before Ingresses among the objects.
	for _, object := range live.Objects {
		title := manifest.Title(object.Unstructured)
		switch typed := object.Typed.(type) {
		case *corev1.Service:
			if services[title] = typed; typed.Spec.Type == corev1.ServiceTypeLoadBalancer {
				add(Route{Service: title, Address: append(slices.Clone(typed.Status.LoadBalancer.Ingress), corev1.LoadBalancerIngress{})[0].IP})
			}
		case *networkingv1.Ingress:
			var seen []string
			for _, backend := range manifest.Backends(object) {
				if !slices.Contains(seen, backend.Name) {
					seen = append(seen, backend.Name)
					address := append(slices.Clone(typed.Status.LoadBalancer.Ingress), networkingv1.IngressLoadBalancerIngress{})[0].IP
					add(Route{Address: address, Ingress: title, Paths: pathsTo(typed, backend.Name),
						Service: "Service " + typed.Namespace + "/" + backend.Name})
				}
			}
		}
	}
	return routes
}

func pathsTo(ingress *networkingv1.Ingress, service string) (paths []string) {
	for _, rule := range ingress.Spec.Rules {
		if rule.HTTP == nil {
			continue
		}
		for _, path := range rule.HTTP.Paths {
			if path.Backend.Service != nil && path.Backend.Service.Name == service {
				paths = append(paths, rule.Host+path.Path)
			}
		}
	}
	return paths
}
