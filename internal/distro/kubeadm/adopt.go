package kubeadm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// adoptedMark starts settings that began as another tool's. It travels with them, into records and backups.
const adoptedMark = "# adopted\n"

func isAdopted(settings string) bool { return strings.HasPrefix(settings, adoptedMark) }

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
	// An upgrade would else put kubeadm's own in the place of the user's.
	without := fmt.Sprintf("{dns: {disabled: %t}, proxy: {disabled: %t}}", apierrors.IsNotFound(dnsErr), proxy == "")
	return joinDocuments(control, kubelet, cmp.Or(proxy, "{apiVersion: "+proxyType.APIVersion+", kind: "+proxyType.Kind+"}"),
		[3]spec.Patch{spec.Patch(without)})
}

// joinDocuments gives adopted settings, with a patch over each document.
func joinDocuments(control, kubelet, proxy string, patches [3]spec.Patch) (string, error) {
	documents := []string{control, kubelet, proxy}
	for i, text := range documents {
		var err error
		if documents[i], err = distro.Merged(text, cmp.Or(patches[i], "{}")); err != nil {
			return "", err
		}
	}
	return adoptedMark + strings.Join(documents, "---\n"), nil
}

// adoptedSettings are the cluster's own, with only what the file changes on top.
func adoptedSettings(cluster *model.Cluster, picker *artifact.Picker) (string, error) {
	was, own := parseConfig(cluster.Settings), controlSettings(cluster, picker)
	var change clusterConfiguration
	upgrades := was.control.KubernetesVersion != own.KubernetesVersion
	if upgrades {
		change.KubernetesVersion, change.ImageRepository = own.KubernetesVersion, own.ImageRepository
	}
	if !was.hasOutsideEtcd() && (upgrades || !cluster.Versions[spec.ComponentEtcd].IsZero()) {
		change.Etcd.Local = own.Etcd.Local
	}
	if !was.control.DNS.Disabled && (upgrades || !cluster.Versions[spec.ComponentCoreDNS].IsZero()) {
		change.DNS = own.DNS
	}
	if !was.hasEndpoint(cluster) {
		change.ControlPlaneEndpoint = own.ControlPlaneEndpoint
	}
	if names := without(cluster.ControlPlane.CertificateNames, was.control.APIServer.CertSANs); len(names) > 0 {
		change.APIServer.CertSANs = slices.Concat(was.control.APIServer.CertSANs, names)
	}
	// A range that differs is refused later, with the reason.
	if pods := was.control.Networking.PodSubnet; pods != "" && facts.FirstIPv4(pods) != cluster.Network.PodCIDR {
		change.Networking.PodSubnet = own.Networking.PodSubnet
	}
	if facts.FirstIPv4(was.control.Networking.ServiceSubnet) != cluster.Network.ServiceCIDR {
		change.Networking.ServiceSubnet = own.Networking.ServiceSubnet
	}
	patches, proxy := cluster.Kubernetes.Patches, was.proxy
	patch, err := yaml.Marshal(change)
	control, controlErr := distro.Merged(was.controlText, spec.Patch(patch))
	if err = cmp.Or(err, controlErr); err == nil && !was.control.Proxy.Disabled && was.proxyMode() != cluster.Network.ProxyMode {
		proxy, err = distro.Merged(proxy, spec.Patch(fmt.Sprintf("{mode: %s, ipvs: {strictARP: %t}}",
			cluster.Network.ProxyMode, proxySettings(cluster).IPVS.StrictARP)))
	}
	if err != nil {
		return "", err
	}
	return joinDocuments(control, was.kubelet, proxy, [3]spec.Patch{patches.Kubeadm, patches.Kubelet, patches.KubeProxy})
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

func (d clusterConfig) hasOutsideEtcd() bool { return len(d.control.Etcd.External.Endpoints) > 0 }

func (d clusterConfig) proxyMode() spec.ProxyMode {
	var proxy proxyConfiguration
	_ = yaml.Unmarshal([]byte(d.proxy), &proxy) // it has been parsed before
	return cmp.Or(spec.ProxyMode(proxy.Mode), spec.ProxyIPTables)
}

// endpoint has no Host when the cluster has none.
func (d clusterConfig) endpoint() (endpoint spec.Endpoint) {
	_ = endpoint.UnmarshalText([]byte(d.control.ControlPlaneEndpoint))
	endpoint.Port = cmp.Or(endpoint.Port, spec.DefaultAPIPort)
	return endpoint
}

// isOwn is true for no endpoint, and for one that is a control-plane host's own address.
func isOwn(file *spec.Cluster, endpoint spec.Endpoint) bool {
	return endpoint.Host == "" || file.IsControlPlaneAddress(endpoint.Address())
}

// hasEndpoint is lenient: Kubespray stores any one host's address, or a name that only the hosts know for the balancer's.
func (d clusterConfig) hasEndpoint(cluster *model.Cluster) bool {
	live, wanted := d.endpoint(), cluster.ControlPlane.Endpoint
	if isOwn(cluster.Cluster, live) {
		return isOwn(cluster.Cluster, wanted)
	}
	return live == wanted || live.Port == wanted.Port && !live.Address().IsValid() && slices.Contains(d.control.APIServer.CertSANs, wanted.Host)
}

// Outline implements distro.Distribution.
func (Distribution) Outline(settings string) distro.Outline {
	d := parseConfig(settings)
	outline := distro.Outline{
		Name: d.control.ClusterName, Endpoint: d.endpoint(), Adopted: isAdopted(settings), OutsideEtcd: d.hasOutsideEtcd(), HasProxy: !d.control.Proxy.Disabled,
		PodCIDR: facts.FirstIPv4(d.control.Networking.PodSubnet), ServiceCIDR: facts.FirstIPv4(d.control.Networking.ServiceSubnet), ProxyMode: d.proxyMode(),
	}
	outline.Version, _ = spec.ParseVersion(d.control.KubernetesVersion)                          // zero lets the cluster keep its own
	outline.Etcd, _ = spec.ParseVersion(strings.TrimSuffix(d.control.Etcd.Local.ImageTag, "-0")) // zero where kubeadm chose the tag
	if !outline.PodCIDR.IsValid() {
		outline.Notes = append(outline.Notes, "kubeadm was given no pod range. Set network.podCIDR to the one that your pod network uses.")
	}
	if outline.OutsideEtcd {
		outline.Notes = append(outline.Notes, "etcd runs outside the cluster and stays yours, so Slipway adds and removes no control-plane host.")
	}
	return d.withFolders(outline)
}

// JoinObstacle implements distro.JoinChecker.
func (Distribution) JoinObstacle(ctx context.Context, api *kube.Reader, cluster *model.Cluster) (string, error) {
	if !isAdopted(cluster.Settings) || !parseConfig(cluster.Settings).hasEndpoint(cluster) {
		return "", nil
	}
	kubeconfig, err := stored(ctx, api, "kube-proxy", "kubeconfig.conf")
	if server := serverLine.FindString(kubeconfig); strings.Contains(server, "//127.0.0.1") || strings.Contains(server, "//localhost") {
		return "kube-proxy reaches the API through a proxy that Kubespray put on each node, and a new node has none", err
	}
	return "", err
}

// EtcdAccess implements distro.Distribution.
func (Distribution) EtcdAccess(settings string, own netip.Addr) etcd.Access {
	return parseConfig(settings).etcdAccess(own)
}

func (d clusterConfig) etcdAccess(own netip.Addr) etcd.Access {
	outside := d.control.Etcd.External
	if !d.hasOutsideEtcd() {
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
