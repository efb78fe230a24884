package k3s

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// serverConfig is what the servers of one cluster have alike in config.yaml.
type serverConfig struct {
	Port            int      `json:"https-listen-port"`
	Names           []string `json:"tls-san,omitempty"`
	PodCIDR         string   `json:"cluster-cidr"`
	ServiceCIDR     string   `json:"service-cidr"`
	Flannel         string   `json:"flannel-backend"`
	NoNetworkPolicy bool     `json:"disable-network-policy,omitempty"`
	Disable         []string `json:"disable,omitempty"`
	EncryptSecrets  bool     `json:"secrets-encryption,omitempty"`
}

// settings are what a server's record keeps.
type settings struct {
	// Endpoint has no Host in an adopted cluster.
	Endpoint  spec.Endpoint  `json:"endpoint,omitzero"`
	Server    serverConfig   `json:"server"`
	Flannel   spec.Flannel   `json:"flannel,omitzero"`
	ProxyMode spec.ProxyMode `json:"proxyMode"`
	// DNS is the patch's cluster-dns and cluster-domain.
	DNS string `json:"dns,omitempty"`

	Adopted bool `json:"adopted,omitempty"`
	NoEtcd  bool `json:"noEtcd,omitempty"`
	// Shared are further lines of config.yaml without which no server joins an adopted cluster.
	Shared string `json:"shared,omitempty"`
}

// settingsIn leaves empty what does not parse, which then counts as changed.
func settingsIn(text string) (s settings) {
	_ = yaml.Unmarshal([]byte(text), &s)
	return s
}

func (s settings) String() string { return textOf(s) }

func textOf[Document any](document Document) string {
	text, _ := yaml.Marshal(document) // each holds only text, numbers and switches
	return string(text)
}

func settingsOf(file *spec.Cluster) settings {
	plane, patch := file.ControlPlane, patchOf(file)
	s := settings{Endpoint: plane.Endpoint, ProxyMode: file.Network.ProxyMode, DNS: string(patch["cluster-dns"]) + string(patch["cluster-domain"]),
		Server: serverConfig{
			Port: file.APIPort(), Names: append([]string{plane.Endpoint.Host}, plane.CertificateNames...), EncryptSecrets: true,
			PodCIDR: file.Network.PodCIDR.String(), ServiceCIDR: file.Network.ServiceCIDR.String(), Flannel: "none", NoNetworkPolicy: true,
		}}
	if plane.VIPAddress.IsValid() && plane.VIPAddress != plane.Endpoint.Address() {
		s.Server.Names = append(s.Server.Names, plane.VIPAddress.String())
	}
	if file.Network.CNI == spec.CNIFlannel {
		s.Flannel, s.Server.Flannel, s.Server.NoNetworkPolicy = file.Network.Flannel, string(file.Network.Flannel.Backend), false
	}
	if len(file.LoadBalancer.Pools) > 0 {
		s.Server.Disable = append(s.Server.Disable, serviceLB)
	}
	// The patch's choice is recorded too, as these two need keepDefinitions before they go.
	if !file.Ingress.Unchosen() || patch.disables(traefik) {
		s.Server.Disable = append(s.Server.Disable, traefik)
	}
	if patch.disables(gatewayAPI) {
		s.Server.Disable = append(s.Server.Disable, gatewayAPI)
	}
	return s
}

func (i *installer) Compare(held distro.Membership) distro.Drift {
	was, wanted := settingsIn(held.Record.Settings), settingsOf(i.cluster.Cluster)
	drift := distro.Drift{Restarts: held.Version != i.cluster.Version}
	if i.settings.Adopted {
		was = i.settings
		refuseChanges(&drift, i.cluster.Cluster, was, wanted)
	} else {
		drift.Restarts, drift.Endpoint = drift.Restarts || was.String() != wanted.String(), was.Endpoint != wanted.Endpoint
		drift.Fix(was.Server.Flannel != wanted.Server.Flannel || was.Flannel != wanted.Flannel, "network",
			"k3s runs flannel with the back end %s, VNI %d and port %d, and that cannot change: every pod has its address and routes from it.",
			was.Server.Flannel, was.Flannel.VNI, was.Flannel.Port)
		drift.Fix(was.DNS != wanted.DNS, "kubernetes.patches.k3s", "The cluster's DNS domain and address cannot change: every pod has them.")
		drift.Fix(was.ProxyMode != wanted.ProxyMode && was.ProxyMode != spec.ProxyNFTables && wanted.ProxyMode != spec.ProxyNFTables, "network.proxyMode",
			"k3s would leave the rules of %s behind. It removes them on the way through nftables.", was.ProxyMode)
		drift.FixEndpoint(i.cluster.Cluster, was.Endpoint)
		// These are a backup's settings. A restored server would uninstall Traefik before keepDefinitions could keep its definitions.
		drift.Fix(held.State != distro.Member && !patchOf(i.cluster.Cluster).disables(traefik) &&
			slices.Contains(wanted.turnsOff(held.Record.Settings), traefik),
			"ingress", "In the backup k3s runs its own Traefik, and replacing that during a restore would delete its routes.")
	}
	drift.Any = drift.Restarts || held.Record.Settings != i.settings.String()
	drift.FixRanges(facts.FirstIPv4(was.Server.PodCIDR).String(), facts.FirstIPv4(was.Server.ServiceCIDR).String(), i.cluster.Network.PodCIDR.String(),
		i.cluster.Network.ServiceCIDR.String())
	drift.FixPort(i.cluster.Cluster, cmp.Or(held.APIPort, was.Server.Port))
	return drift
}

// refuseChanges is for an adopted cluster, whose servers keep their own configuration.
func refuseChanges(drift *distro.Drift, file *spec.Cluster, live, wanted settings) {
	const advice = " Its configuration stays yours: change it on every server first."
	for _, name := range wanted.Server.Names {
		address, _ := netip.ParseAddr(name) // a name is no host's address
		drift.Fix(!file.IsControlPlaneAddress(address) && !slices.Contains(live.Server.Names, name), "controlPlane", "k3s lacks %s in tls-san."+advice, name)
	}
	drift.Fix(live.ProxyMode != wanted.ProxyMode, "network.proxyMode", "k3s runs kube-proxy with %s."+advice, live.ProxyMode)
}

func (i *installer) serverURL(host string) string {
	return fmt.Sprint("https://", spec.Endpoint{Host: host, Port: i.cluster.APIPort()})
}
