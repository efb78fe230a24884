package kubespray

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/catalog"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/importer"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// takeSettings writes Kubespray's defaults out wherever they differ from Slipway's.
func (c *conversion) takeSettings(s *scope) {
	// It is the DNS domain too, of which only the default is carried over.
	if name := s.get("cluster_name"); name.peek() == "cluster.local" {
		name.carry()
	} else if first, _, _ := strings.Cut(name.peek(), "."); importer.Label(first) != "" {
		c.Name = importer.Label(first)
		name.leave("as the DNS domain, which an adopted cluster keeps")
	}
	s.get("dns_domain").oneOf("cluster.local")
	if version := &c.Kubernetes.Version; s.get("kube_version").into(version) {
		if _, known := catalog.ReleaseOf(*version); !known {
			oldest, newest := catalog.Span()
			c.note("Slipway runs Kubernetes 1.%d to 1.%d, and not %s. Upgrade with Kubespray first.", oldest, newest, version)
		}
	}
	if runtime := s.get("container_manager"); runtime.peek() != "" && runtime.oneOf("containerd") == "" {
		c.note("The runtime %s is unsupported: Slipway adopts only hosts with containerd.", runtime.peek())
	}
	c.takeEndpoint(s)
	c.takeNetwork(s)
	c.takeLoadBalancer(s)
	c.takeExtras(s)
	c.takeRegistries(s)
}

func (c *conversion) takeEndpoint(s *scope) {
	plane, balancer := &c.ControlPlane, s.get("loadbalancer_apiserver")
	port := s.get("kube_apiserver_port").number()
	switch held := s.get("kube_vip_enabled").isOn() && s.get("kube_vip_controlplane_enabled").isOn(); {
	case held && s.get("kube_vip_address").into(&plane.VIPAddress):
		balancer.at("address").oneOf(plane.VIPAddress.String())
		plane.VIP, plane.Endpoint.Host = spec.VIPKubeVIP, plane.VIPAddress.String()
	case balancer.at("address").into(&plane.Endpoint):
		plane.VIP = spec.VIPNone
	case len(c.ControlPlanes()) > 1 || port != 0 && port != spec.DefaultAPIPort:
		if first := c.ControlPlanes()[0].Address; first.IsValid() {
			plane.VIP, plane.Endpoint.Host = spec.VIPNone, first.String()
		}
	}
	if plane.Endpoint.Host != "" {
		plane.Endpoint.Port = cmp.Or(balancer.at("port").number(), port)
	}
	if plane.VIPAddress.String() == plane.Endpoint.Host {
		plane.VIPAddress = netip.Addr{}
	}
	names := s.get("supplementary_addresses_in_ssl_keys").items()
	if balancer.node != nil {
		names = append(names, s.get("apiserver_loadbalancer_domain_name"))
	}
	for _, name := range names {
		if text := name.text(); text != "" && text != plane.Endpoint.Host {
			plane.CertificateNames = append(plane.CertificateNames, text)
		}
	}
}

func rangeOr(given value, standard string) netip.Prefix {
	var found netip.Prefix
	if given.take(func(text string) bool { found = facts.FirstIPv4(text); return found.IsValid() }) {
		return found.Masked()
	}
	return netip.MustParsePrefix(standard)
}

func (c *conversion) takeNetwork(s *scope) {
	network, plugin := &c.Network, s.get("kube_network_plugin")
	network.PodCIDR, network.ServiceCIDR = rangeOr(s.get("kube_pods_subnet"), "10.233.64.0/18"), rangeOr(s.get("kube_service_addresses"), "10.233.0.0/18")
	network.ProxyMode = spec.ProxyMode(cmp.Or(s.get("kube_proxy_mode").oneOf("ipvs", "iptables", "nftables"), "ipvs"))
	switch chosen := plugin.oneOf("calico", "flannel", "cni", "none"); {
	case chosen == "calico" || plugin.node == nil:
		network.CNI, network.Calico.Encapsulation = spec.CNICalico, encapsulationOf(s)
		network.Calico.BGP = calicoPeers(s)
	case chosen == "flannel":
		network.CNI = spec.CNIFlannel
		network.Flannel = spec.Flannel{Backend: spec.FlannelBackend(s.get("flannel_backend_type").oneOf("vxlan", "host-gw")),
			VNI: s.get("flannel_vxlan_vni").number(), Port: s.get("flannel_vxlan_port").number()}
	case chosen == "":
		c.note("The pod network %s is unsupported. The file has 'cni: none', so it stays yours.", cmp.Or(plugin.peek(), "of kube_network_plugin"))
		fallthrough
	default:
		network.CNI = spec.CNINone
	}
}

func encapsulationOf(s *scope) spec.Encapsulation {
	ipip, vxlan := s.get("calico_ipip_mode").oneOf("always", "crosssubnet", "never"), s.get("calico_vxlan_mode").oneOf("always", "crosssubnet", "never")
	s.get("calico_network_backend").oneOf("vxlan", "bird")
	if ipip != "" && ipip != "never" {
		return spec.CalicoIPIP
	} else if vxlan == "never" {
		return spec.CalicoNone
	}
	return spec.CalicoVXLAN
}

func calicoPeers(s *scope) (bgp spec.BGP) {
	if !s.get("peer_with_router").isOn() {
		return bgp
	}
	for _, given := range s.get("peers").items() {
		if peer := (spec.Peer{ASN: int64(given.at("as").number())}); given.at("router_id").into(&peer.Address) {
			given.at("scope").oneOf("global")
			bgp.Peers, bgp.ASN = append(bgp.Peers, peer), int64(s.get("global_as_num").number())
		}
	}
	return bgp
}

func (c *conversion) takeLoadBalancer(s *scope) {
	if !s.get("metallb_enabled").isOn() {
		return
	}
	s.get("metallb_speaker_enabled").oneOf("true", "yes")
	s.get("metallb_protocol").oneOf("layer2")
	pool := func(name string, ranges, automatic value) {
		added := spec.Pool{Name: importer.Label(name)}
		if given := automatic.oneOf("true", "yes", "false", "no"); given == "false" || given == "no" {
			added.AutoAssign = new(false)
		}
		for _, item := range ranges.items() {
			if addresses := new(spec.Range); item.into(addresses) {
				added.Addresses = append(added.Addresses, *addresses)
			}
		}
		if len(added.Addresses) > 0 {
			c.LoadBalancer.Pools = append(c.LoadBalancer.Pools, added)
		}
	}
	config := s.get("metallb_config")
	names, pools := config.at("address_pools").entries()
	for i, name := range names {
		pool(name, pools[i].at("ip_range"), pools[i].at("auto_assign"))
	}
	if len(names) == 0 {
		pool(cmp.Or(s.get("metallb_pool_name").text(), "loadbalanced"), s.get("metallb_ip_range"), s.get("metallb_auto_assign"))
	}
	bgp := &c.LoadBalancer.BGP
	for _, given := range append(config.at("layer3").at("metallb_peers").items(), s.get("metallb_peers").items()...) {
		if peer := (spec.Peer{ASN: int64(given.at("peer_asn").number())}); given.at("peer_address").into(&peer.Address) {
			bgp.Peers, bgp.ASN = append(bgp.Peers, peer), cmp.Or(bgp.ASN, int64(given.at("my_asn").number()))
		}
	}
	for _, name := range config.at("layer2").items() {
		wanted := importer.Label(name.text())
		if i := slices.IndexFunc(c.LoadBalancer.Pools, func(p spec.Pool) bool { return p.Name == wanted }); i >= 0 && len(bgp.Peers) > 0 {
			c.LoadBalancer.Pools[i].Announce = spec.AnnounceLayer2
		}
	}
}

func (c *conversion) takeExtras(s *scope) {
	if s.get("ingress_nginx_enabled").isOn() {
		c.Ingress.Controller = spec.IngressNginx
	} else if len(c.LoadBalancer.Pools) > 0 {
		c.Ingress.Controller = spec.IngressNone
	}
	if s.get("metrics_server_enabled").isOn() {
		c.Addons = append(c.Addons, spec.AddonMetricsServer)
	}
	if s.get("local_path_provisioner_enabled").isOn() {
		c.Addons = append(c.Addons, spec.AddonLocalPath)
	}
	if s.get("cert_manager_enabled").isOn() {
		c.Addons = append(c.Addons, spec.AddonCertManager)
	}
}

func (c *conversion) takeRegistries(s *scope) {
	c.Proxy = spec.Proxy{HTTP: s.get("http_proxy").text(), HTTPS: s.get("https_proxy").text()}
	if c.HasProxy() {
		exceptions := s.get("no_proxy").text() + "," + s.get("additional_no_proxy").text()
		c.Proxy.NoProxy = strings.FieldsFunc(exceptions, func(r rune) bool { return r == ',' || r == ' ' })
	}
	for _, given := range s.get("containerd_registries_mirrors").items() {
		registry := spec.Registry{Name: given.at("prefix").text()}
		for _, mirror := range given.at("mirrors").items() {
			registry.Mirrors = append(registry.Mirrors, mirror.at("host").text())
		}
		if registry.Mirrors = slices.DeleteFunc(registry.Mirrors, func(url string) bool {
			return url == ""
		}); registry.Name != "" && len(registry.Mirrors) > 0 {
			c.Registries = append(c.Registries, registry)
		}
	}
}
