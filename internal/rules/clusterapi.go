package rules

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const capiControlPlane = "KubeadmControlPlane.controlplane.cluster.x-k8s.io"

// capiSpec has the fields that bear on addresses, of a Cluster and of the objects that belong to it.
type capiSpec struct {
	ClusterNetwork struct {
		Pods     capiBlocks `json:"pods"`
		Services capiBlocks `json:"services"`
	} `json:"clusterNetwork"`
	ControlPlaneEndpoint struct {
		Host string `json:"host"`
	} `json:"controlPlaneEndpoint"`
	InfrastructureRef capiReference `json:"infrastructureRef"`
	ControlPlaneRef   capiReference `json:"controlPlaneRef"`
	ClusterName       string        `json:"clusterName"`
	Replicas          int           `json:"replicas"`
	Version           string        `json:"version"`
}

type capiBlocks struct {
	CIDRBlocks []string `json:"cidrBlocks"`
}

func (b capiBlocks) first() netip.Prefix { return facts.FirstIPv4(strings.Join(b.CIDRBlocks, ",")) }

type capiReference struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// withClusterAPI adds a layout for each Cluster. When the manifests describe just one cluster, their pools and nodes are its own.
func (in Input) withClusterAPI(base layout) (layouts []layout) {
	clusters := slices.DeleteFunc(slices.Clone(in.Objects), func(o manifest.Object) bool { return !o.Is("Cluster.cluster.x-k8s.io") })
	if len(clusters) == 1 && in.Path == "" {
		return []layout{in.capiLayout(clusters[0], base)}
	}
	for _, cluster := range clusters {
		layouts = append(layouts, in.capiLayout(cluster, layout{blockBits: 24}))
	}
	return append(layouts, base)
}

func (in Input) capiLayout(cluster manifest.Object, l layout) layout {
	given := manifest.SpecOf[capiSpec](cluster)
	l.pods, l.services = rangeClaim(given.ClusterNetwork.Pods.first(), placeOf(cluster), "pod"),
		rangeClaim(given.ClusterNetwork.Services.first(), placeOf(cluster), "service")
	endpoint := given.ControlPlaneEndpoint.Host
	for _, object := range in.Objects {
		if !strings.HasSuffix(object.GroupVersionKind().Group, "cluster.x-k8s.io") || namespaceOf(object) != namespaceOf(cluster) {
			continue
		}
		part, name := manifest.SpecOf[capiSpec](object), capiReference{object.GetKind(), object.GetName()}
		if name == given.InfrastructureRef {
			endpoint = cmp.Or(endpoint, part.ControlPlaneEndpoint.Host)
		}
		if name == given.ControlPlaneRef || part.ClusterName == cluster.GetName() {
			l.nodes += max(0, part.Replicas)
		}
	}
	if address, err := netip.ParseAddr(endpoint); err == nil && address.Is4() {
		l.addEndpoint(address, placeOf(cluster), false)
	}
	return l
}

func clusterAPIPlanes(in Input) (findings Findings) {
	for _, object := range in.Objects {
		if !object.Is(capiControlPlane) {
			continue
		}
		given := manifest.SpecOf[capiSpec](object)
		findings = append(findings, evenMembers(placeOf(object), max(0, given.Replicas))...)
		if version, err := spec.ParseVersion(given.Version); err == nil {
			findings = append(findings, runningVersion(placeOf(object), version, in.Now)...)
		}
	}
	return findings
}

// Ranges are the addresses of a Cluster that the host pool is asked for. Each may be unknown.
type Ranges struct {
	Pods, Services netip.Prefix
	Endpoint       netip.Addr
	Hosts          []spec.Host
}

// Overlaps is the rule cidr-overlap.
func (r Ranges) Overlaps() Findings {
	const file = "the Cluster"
	l := layout{
		pods:     rangeClaim(r.Pods, place{subject: "the Cluster's spec.clusterNetwork.pods", file: file}, "pod"),
		services: rangeClaim(r.Services, place{subject: "the Cluster's spec.clusterNetwork.services", file: file}, "service"),
	}
	for _, host := range slices.SortedFunc(slices.Values(r.Hosts), func(a, b spec.Host) int { return a.Address.Compare(b.Address) }) {
		l.hosts = append(l.hosts, hostClaim(host.Name, host.Address, place{}))
	}
	l.addEndpoint(r.Endpoint, place{}, false)
	return l.cidrOverlap(l.lan())
}
