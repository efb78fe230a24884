// Package parts lists the distributions, VIP providers, pod networks and add-ons. All other code knows only the interface of each kind.
package parts

import (
	"errors"
	"slices"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/addon/calico"
	"github.com/slipway-k8s/slipway/internal/addon/certmanager"
	"github.com/slipway-k8s/slipway/internal/addon/flannel"
	"github.com/slipway-k8s/slipway/internal/addon/localpath"
	"github.com/slipway-k8s/slipway/internal/addon/metallb"
	"github.com/slipway-k8s/slipway/internal/addon/metricsserver"
	"github.com/slipway-k8s/slipway/internal/addon/nginx"
	"github.com/slipway-k8s/slipway/internal/addon/runtimeclass"
	"github.com/slipway-k8s/slipway/internal/addon/traefik"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/distro/k3s"
	"github.com/slipway-k8s/slipway/internal/distro/kubeadm"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/vip"
	"github.com/slipway-k8s/slipway/internal/vip/keepalived"
	"github.com/slipway-k8s/slipway/internal/vip/kubevip"
)

// Distributions are those that kubernetes.distribution can name.
var Distributions = map[spec.Distribution]distro.Distribution{
	spec.Kubeadm: kubeadm.Distribution{},
	spec.K3s:     k3s.Distribution{},
}

// VIPProviders are those that controlPlane.vip can name.
var VIPProviders = map[spec.VIPProvider]vip.Provider{
	spec.VIPKeepalived: keepalived.Provider,
	spec.VIPKubeVIP:    kubevip.Provider,
}

// Networks are those that network.cni can name.
var Networks = map[spec.CNI]*addon.Network{
	spec.CNIFlannel: &flannel.Network,
	spec.CNICalico:  &calico.Network,
}

// Extras are those that addons can name.
var Extras = map[spec.Addon]addon.Extra{
	spec.AddonMetricsServer: metricsserver.Extra,
	spec.AddonLocalPath:     localpath.Extra,
	spec.AddonCertManager:   certmanager.Extra,
}

var ingressControllers = map[spec.IngressController]addon.Builder{
	spec.IngressTraefik: traefik.Build,
	spec.IngressNginx:   nginx.Build,
}

// DistributionOf is the file's.
func DistributionOf(file *spec.Cluster) distro.Distribution {
	return Distributions[file.Kubernetes.Distribution]
}

// VIPOf is nil when the file has none.
func VIPOf(file *spec.Cluster) *vip.Setup {
	provider, listed := VIPProviders[file.ControlPlane.VIP]
	if !listed {
		return nil
	}
	return &vip.Setup{Provider: provider, StaticPods: DistributionOf(file).Layout().StaticPods, Address: file.ControlPlane.VIPAddress}
}

// HasPackagedNetwork is true when the distribution runs the pod network itself.
func HasPackagedNetwork(cluster *model.Cluster) bool {
	return slices.Contains(cluster.Packaged, string(cluster.Network.CNI))
}

// InstalledNetwork is nil unless Slipway installs the pod network.
func InstalledNetwork(cluster *model.Cluster) *addon.Network {
	if HasPackagedNetwork(cluster) {
		return nil
	}
	return Networks[cluster.Network.CNI]
}

// EnforcerOf is nil unless Slipway runs a NetworkPolicy controller beside the pod network.
func EnforcerOf(cluster *model.Cluster) *addon.Enforcer {
	if network := InstalledNetwork(cluster); network != nil {
		return network.Enforcer
	}
	return nil
}

// Build gives the pod network, which is the zero Addon when the file has none, and what runs on top of it.
func Build(cluster *model.Cluster, picker *artifact.Picker) (network addon.Addon, addons []addon.Addon, err error) {
	if chosen := Networks[cluster.Network.CNI]; HasPackagedNetwork(cluster) {
		// Of the add-on only what it needs of nodes holds.
		network, err = chosen.Build(cluster, new(artifact.Picker))
		tunnels := slicesx.Filter(network.Ports, func(p model.Port) bool { return p.Tunnel })
		network = addon.Addon{Name: network.Name, Modules: network.Modules, Ports: tunnels}
	} else if chosen != nil {
		network, err = chosen.Build(cluster, picker)
	}
	for _, build := range buildersOf(cluster) {
		built, buildErr := build(cluster, picker)
		addons, err = append(addons, built), errors.Join(err, buildErr)
	}
	return network, addons, err
}

func buildersOf(cluster *model.Cluster) (builders []addon.Builder) {
	if len(cluster.LoadBalancer.Pools) > 0 {
		builders = append(builders, metallb.Build)
	}
	if controller := ingressControllers[cluster.Ingress.Controller]; controller != nil {
		builders = append(builders, controller)
	} else if slices.Contains(cluster.Packaged, string(spec.PartIngress)) {
		builders = append(builders, traefik.GuardPackaged)
	}
	if cluster.HasWindows() {
		builders = append(builders, runtimeclass.Build)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(cluster.Addons))) {
		if !slices.Contains(cluster.Packaged, string(name)) {
			builders = append(builders, Extras[name].Build)
		}
	}
	return builders
}

// RangeFinders are for every pod network, as a cluster that someone else built may have any.
func RangeFinders() (finders []facts.RangeFinder) {
	for _, network := range Networks {
		if network.Range.Range != nil {
			finders = append(finders, network.Range)
		}
	}
	return finders
}

// Unsupported names what the file may say and its distribution cannot build.
func Unsupported(file *spec.File) (findings rules.Findings) {
	for _, refused := range DistributionOf(&file.Cluster).Refuses(&file.Cluster) {
		findings = append(findings, rules.At(file, rules.Error, "not-supported", refused.Subject, refused.Reason, "Take it out of the file."))
	}
	return findings
}
