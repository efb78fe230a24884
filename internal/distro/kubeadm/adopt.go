package kubeadm

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func stored(ctx context.Context, api *kube.Reader, name, key string) (string, error) {
	var settings corev1.ConfigMap
	err := api.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: name}, &settings)
	return settings.Data[key], client.IgnoreNotFound(err)
}

// Adopt implements distro.Distribution.
func (Distribution) Adopt(ctx context.Context, api *kube.Reader) (string, error) {
	control, controlErr := stored(ctx, api, "kubeadm-config", "ClusterConfiguration")
	kubelet, kubeletErr := stored(ctx, api, "kubelet-config", "kubelet")
	proxy, proxyErr := stored(ctx, api, "kube-proxy", "config.conf")
	dnsErr := api.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "kube-dns"}, new(corev1.Service))
	if err := errors.Join(controlErr, kubeletErr, proxyErr, client.IgnoreNotFound(dnsErr)); err != nil {
		return "", err
	}
	if !strings.Contains(control, kubeadmFormat) || kubelet == "" {
		return "", errors.New("the cluster has no ConfigMaps kubeadm-config and kubelet-config of the format " +
			kubeadmFormat + "; Slipway adopts only what kubeadm 1.33 or later has made or upgraded")
	}
	config := clusterConfig{true, parseDocument[clusterConfiguration](control), parseDocument[typeMeta](kubelet),
		parseDocument[proxyConfiguration](cmp.Or(proxy, string(patchOf(proxyType))))}
	// An upgrade would else put kubeadm's own in the place of the user's.
	err := config.merge(spec.Patches{Kubeadm: patchOf(addonsPatch{DNS: addonSwitch{apierrors.IsNotFound(dnsErr)}, Proxy: addonSwitch{proxy == ""}})})
	return config.String(), err
}

// adoptedConfig is the cluster's own, with only what the file changes on top.
func adoptedConfig(cluster *model.Cluster, picker *artifact.Picker) (clusterConfig, error) {
	config := parseConfig(cluster.Settings)
	changes := spec.Patches{Kubeadm: patchOf(config.changesFor(cluster, controlSettings(cluster, picker)))}
	if own := proxySettings(cluster); !config.control.fields.Proxy.Disabled && config.proxyMode() != cluster.Network.ProxyMode {
		changes.KubeProxy = patchOf(proxyModePatch{own.Mode, own.IPVS})
	}
	if err := config.merge(changes); err != nil {
		return config, err
	}
	err := config.merge(cluster.Kubernetes.Patches)
	return config, err
}

// changesFor gives what an adopted cluster must take of Slipway's own configuration.
func (c clusterConfig) changesFor(cluster *model.Cluster, own clusterConfiguration) clusterConfiguration {
	was := c.control.fields
	var change clusterConfiguration
	upgrades := was.KubernetesVersion != own.KubernetesVersion
	if upgrades {
		change.KubernetesVersion, change.ImageRepository = own.KubernetesVersion, own.ImageRepository
	}
	if !c.hasOutsideEtcd() && (upgrades || !cluster.Versions[spec.ComponentEtcd].IsZero()) {
		change.Etcd.Local = own.Etcd.Local
	}
	if !was.DNS.Disabled && (upgrades || !cluster.Versions[spec.ComponentCoreDNS].IsZero()) {
		change.DNS = own.DNS
	}
	if !c.hasEndpoint(cluster) {
		change.ControlPlaneEndpoint = own.ControlPlaneEndpoint
	}
	if names := without(cluster.ControlPlane.CertificateNames, was.APIServer.CertSANs); len(names) > 0 {
		change.APIServer.CertSANs = slices.Concat(was.APIServer.CertSANs, names)
	}
	// A range that differs is refused later, with the reason.
	if pods := was.Networking.PodSubnet; pods != "" && facts.FirstIPv4(pods) != cluster.Network.PodCIDR {
		change.Networking.PodSubnet = own.Networking.PodSubnet
	}
	if facts.FirstIPv4(was.Networking.ServiceSubnet) != cluster.Network.ServiceCIDR {
		change.Networking.ServiceSubnet = own.Networking.ServiceSubnet
	}
	return change
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

func (c clusterConfig) hasOutsideEtcd() bool {
	return len(c.control.fields.Etcd.External.Endpoints) > 0
}

func (c clusterConfig) proxyMode() spec.ProxyMode {
	return cmp.Or(spec.ProxyMode(c.proxy.fields.Mode), spec.ProxyIPTables)
}

// endpoint has no Host when the cluster has none.
func (c clusterConfig) endpoint() (endpoint spec.Endpoint) {
	_ = endpoint.UnmarshalText([]byte(c.control.fields.ControlPlaneEndpoint))
	endpoint.Port = cmp.Or(endpoint.Port, spec.DefaultAPIPort)
	return endpoint
}

// isOwn is true for no endpoint, and for one that is a control-plane host's own address.
func isOwn(file *spec.Cluster, endpoint spec.Endpoint) bool {
	return endpoint.Host == "" || file.IsControlPlaneAddress(endpoint.Address())
}

// hasEndpoint is lenient: Kubespray stores any one host's address, or a name that only the hosts know for the balancer's.
func (c clusterConfig) hasEndpoint(cluster *model.Cluster) bool {
	live, wanted := c.endpoint(), cluster.ControlPlane.Endpoint
	if isOwn(cluster.Cluster, live) {
		return isOwn(cluster.Cluster, wanted)
	}
	return live == wanted || live.Port == wanted.Port && !live.Address().IsValid() && slices.Contains(c.control.fields.APIServer.CertSANs, wanted.Host)
}

// Outline implements distro.Distribution.
func (Distribution) Outline(settings string) distro.Outline {
	config := parseConfig(settings)
	control := config.control.fields
	outline := distro.Outline{
		Name: control.ClusterName, Endpoint: config.endpoint(), Adopted: config.adopted, OutsideEtcd: config.hasOutsideEtcd(),
		HasProxy: !control.Proxy.Disabled, ProxyMode: config.proxyMode(),
		PodCIDR: facts.FirstIPv4(control.Networking.PodSubnet), ServiceCIDR: facts.FirstIPv4(control.Networking.ServiceSubnet),
	}
	if config.adopted {
		outline.Inherited = model.Inherited{Kubelet: spec.Patch(config.kubelet.yaml), NodePorts: control.APIServer.flag("service-node-port-range")}
	}
	outline.Version, _ = spec.ParseVersion(control.KubernetesVersion)                          // zero lets the cluster keep its own
	outline.Etcd, _ = spec.ParseVersion(strings.TrimSuffix(control.Etcd.Local.ImageTag, "-0")) // zero where kubeadm chose the tag
	if !outline.PodCIDR.IsValid() {
		outline.Notes = append(outline.Notes, "kubeadm was given no pod range. Set network.podCIDR to the one that your pod network uses.")
	}
	if outline.OutsideEtcd {
		outline.Notes = append(outline.Notes, "etcd runs outside the cluster and stays yours, so Slipway adds and removes no control-plane host.")
	}
	return config.withFolders(outline)
}

// JoinObstacle implements distro.JoinChecker.
func (Distribution) JoinObstacle(ctx context.Context, api *kube.Reader, cluster *model.Cluster) (string, error) {
	if config := parseConfig(cluster.Settings); !config.adopted || !config.hasEndpoint(cluster) {
		return "", nil
	}
	kubeconfig, err := stored(ctx, api, "kube-proxy", "kubeconfig.conf")
	if facts.LoopbackServer(kubeconfig) != "" {
		return "kube-proxy reaches the API through a proxy that Kubespray put on each node, and a new node has none", err
	}
	return "", err
}

// EtcdAccess implements distro.Distribution.
func (Distribution) EtcdAccess(settings string, own netip.Addr) etcd.Access {
	return parseConfig(settings).etcdAccess(own)
}

func (c clusterConfig) etcdAccess(own netip.Addr) etcd.Access {
	outside := c.control.fields.Etcd.External
	if !c.hasOutsideEtcd() {
		const keys = pkiFolder + "/etcd"
		return etcd.Access{CA: keys + "/ca.crt", Certificate: keys + "/healthcheck-client.crt", Key: keys + "/healthcheck-client.key"}
	}
	at := slices.IndexFunc(outside.Endpoints, func(url string) bool { return strings.Contains(url, "//"+own.String()+":") })
	return etcd.Access{Endpoint: outside.Endpoints[max(0, at)], CA: outside.CAFile, Certificate: outside.CertFile, Key: outside.KeyFile}
}

// movedEndpoint is the endpoint's name or address, unless that is a host's own.
func (i *installer) movedEndpoint() []string {
	if endpoint := i.cluster.ControlPlane.Endpoint; !isOwn(i.cluster.Cluster, endpoint) {
		return []string{endpoint.Host}
	}
	return nil
}
