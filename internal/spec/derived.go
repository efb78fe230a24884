package spec

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/utils/ptr"

	"github.com/slipway-k8s/slipway/internal/slicesx"
)

// ControlPlanes are the control-plane hosts, in the file's order.
func (c *Cluster) ControlPlanes() []Host { return slicesx.Filter(c.Hosts, Host.IsControlPlane) }

// Workers are the worker hosts, in the file's order.
func (c *Cluster) Workers() []Host { return slicesx.Filter(c.Hosts, Host.IsWorker) }

// WorkloadHosts are the Linux hosts that run ordinary pods: the workers, and the control-plane hosts that say so or have no worker.
func (c *Cluster) WorkloadHosts() []Host {
	linux := slicesx.Filter(c.Hosts, func(h Host) bool { return !h.IsWindows() })
	noWorkers := !slices.ContainsFunc(linux, Host.IsWorker)
	return slicesx.Filter(linux, func(h Host) bool { return h.IsWorker() || ptr.Deref(h.Workloads, noWorkers) })
}

// HasWindows reports whether any host runs Windows.
func (c *Cluster) HasWindows() bool {
	return slices.ContainsFunc(c.Hosts, Host.IsWindows)
}

// Has reports whether an address is in one of the pools.
func (l LoadBalancer) Has(address netip.Addr) bool {
	return slices.ContainsFunc(l.Pools, func(pool Pool) bool {
		return slices.ContainsFunc(pool.Addresses, func(r Range) bool { return r.Contains(address) })
	})
}

// HasProxy reports whether nodes pull through a proxy.
func (c *Cluster) HasProxy() bool { return c.Proxy.HTTP != "" || c.Proxy.HTTPS != "" }

// ProxyExceptions are the file's, and the cluster's own destinations.
func (c *Cluster) ProxyExceptions() []string {
	return slices.Concat(c.Proxy.NoProxy, c.MissingProxyExceptions())
}

// MissingProxyExceptions are the cluster's own destinations that proxy.noProxy does not list.
func (c *Cluster) MissingProxyExceptions() []string {
	own := []string{
		"localhost", "127.0.0.1", ".svc", ".cluster.local", c.Network.PodCIDR.String(), c.Network.ServiceCIDR.String(), c.ControlPlane.Endpoint.Host,
	}
	for _, host := range c.Hosts {
		own = append(own, slicesx.Map(host.Addresses(), netip.Addr.String)...)
	}
	var missing []string
	seen := map[string]bool{"": true, netip.Prefix{}.String(): true}
	for _, destination := range own {
		covered := slices.ContainsFunc(c.Proxy.NoProxy, func(exception string) bool { return covers(exception, destination) })
		if !covered && !seen[destination] {
			missing, seen[destination] = append(missing, destination), true
		}
	}
	return missing
}

// covers reports whether an entry of NO_PROXY holds for a name, an address or a range, as Go programs read it.
func covers(exception, destination string) bool {
	exception, destination = strings.TrimPrefix(strings.ToLower(exception), "."), strings.TrimPrefix(destination, ".")
	var inner Range
	if outer, err := netip.ParsePrefix(exception); err == nil && inner.UnmarshalText([]byte(destination)) == nil {
		return outer.Contains(inner.First) && outer.Contains(inner.Last)
	}
	return exception == "*" || exception == destination || strings.HasSuffix(destination, "."+exception)
}

// Secrets are the values of the file that must not be shown.
func (c *Cluster) Secrets() []string {
	var secrets []string
	for _, proxy := range []string{c.Proxy.HTTP, c.Proxy.HTTPS, c.Downloads.Mirror} {
		if parsed, err := url.Parse(proxy); err == nil && parsed.User != nil {
			password, _ := parsed.User.Password()
			secrets = append(secrets, password, parsed.User.String())
		}
	}
	for _, registry := range c.Registries {
		secrets = append(secrets, registry.Password())
	}
	for _, peer := range slices.Concat(c.LoadBalancer.BGP.Peers, c.Network.Calico.BGP.Peers) {
		secrets = append(secrets, peer.Password())
	}
	patches := c.Kubernetes.Patches
	documents := []Patch{patches.Kubeadm, patches.Kubelet, patches.KubeProxy, patches.K3s}
	for _, host := range c.Hosts {
		documents = append(documents, host.Kubelet)
	}
	for _, chart := range c.Charts {
		documents = append(documents, chart.Values)
		for _, file := range chart.ValuesFiles {
			documents = append(documents, Patch(file.Text()))
		}
	}
	for _, patch := range documents {
		for document := range Documents([]byte(patch)) {
			secrets = append(secrets, secretValues(document)...)
		}
	}
	return secrets
}

var secretName = regexp.MustCompile(`(?i)(secret|passw(or)?d|token|credentials?|[-_]key|authorization)$`)

// IsSecretName reports whether a setting's name says that its value is a secret.
func IsSecretName(name string) bool { return secretName.MatchString(name) }

// secretValues finds `token: x`, `{name: token, value: x}` and `token=x`.
func secretValues(node *yaml.Node) []string {
	var secrets []string
	if name, value, found := strings.Cut(node.Value, "="); found && IsSecretName(name) && !strings.Contains(node.Value, "\n") {
		secrets = append(secrets, value)
	}
	if node.Kind == yaml.MappingNode {
		var name, value string
		for pair := range slices.Chunk(node.Content, 2) {
			switch key := pair[0].Value; {
			case key == "name":
				name = pair[1].Value
			case key == "value":
				value = resolve(pair[1]).Value
			case IsSecretName(key):
				secrets = append(secrets, resolve(pair[1]).Value)
				for _, item := range pair[1].Content {
					secrets = append(secrets, item.Value)
				}
			}
		}
		if IsSecretName(name) {
			secrets = append(secrets, value)
		}
	}
	for _, inner := range node.Content {
		secrets = append(secrets, secretValues(inner)...)
	}
	return secrets
}

// APIPort is where each API server listens: the endpoint's port, unless an outside balancer stands between.
func (c *Cluster) APIPort() int {
	members, endpoint := c.ControlPlanes(), c.ControlPlane.Endpoint
	balanced := len(members) != 1 || endpoint.Address().IsValid() && endpoint.Address() != members[0].Address
	if c.ControlPlane.VIP == VIPNone && balanced {
		return DefaultAPIPort
	}
	return endpoint.Port
}

// IsControlPlaneAddress reports whether an address is a control-plane host's own.
func (c *Cluster) IsControlPlaneAddress(address netip.Addr) bool {
	return slices.ContainsFunc(c.ControlPlanes(), func(h Host) bool { return h.HasAddress(address) })
}

// Server is the host that a runtime asks for the registry's images, and whose login it sends.
func (r Registry) Server() string {
	if r.Name == "docker.io" {
		return "registry-1.docker.io"
	}
	return r.Name
}
