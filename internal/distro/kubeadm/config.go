package kubeadm

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	"github.com/slipway-k8s/slipway/internal/node/windows"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const encryptionPath = pkiFolder + "/encryption.yaml"

var proxyType = typeMeta{"kubeproxy.config.k8s.io/v1alpha1", "KubeProxyConfiguration"}

// imageOf splits a reference as kubeadm wants it: the folder that holds the image, and the tag.
func imageOf(picker *artifact.Picker, name artifact.ImageName) imageMeta {
	repository, last := path.Split(picker.Reference(name))
	_, tag, _ := strings.Cut(last, ":")
	return imageMeta{strings.TrimSuffix(repository, "/"), tag}
}

// ownConfig is for a cluster that Slipway makes.
func ownConfig(cluster *model.Cluster, picker *artifact.Picker) (clusterConfig, error) {
	patches, control := cluster.Kubernetes.Patches, controlSettings(cluster, picker)
	// The API server's pod has only the folder of keys that the patch names.
	if folder := parseDocument[clusterConfiguration](string(patches.Kubeadm)).fields.CertificatesDir; folder != "" {
		control.APIServer.ExtraArgs[0].Value = path.Join(folder, path.Base(encryptionPath))
	}
	kubelet, err := distro.ClusterKubelet(cluster)
	config := clusterConfig{control: newDocument(control), kubelet: parseDocument[typeMeta](kubelet), proxy: newDocument(proxySettings(cluster))}
	return config, errors.Join(err, config.control.merge(patches.Kubeadm), config.proxy.merge(patches.KubeProxy))
}

func controlSettings(cluster *model.Cluster, picker *artifact.Picker) clusterConfiguration {
	plane := cluster.ControlPlane
	settings := clusterConfiguration{
		typeMeta: typeMeta{kubeadmFormat, "ClusterConfiguration"}, ClusterName: cluster.Name,
		KubernetesVersion: "v" + cluster.Version.String(), ControlPlaneEndpoint: plane.Endpoint.String(),
		ImageRepository: imageOf(picker, proxyImage).ImageRepository,
	}
	if cluster.Version.IsZero() {
		settings.KubernetesVersion = "VERSION"
	}
	settings.Etcd.Local.imageMeta, settings.DNS.imageMeta = imageOf(picker, etcdImage), imageOf(picker, dnsImage)
	settings.Networking.PodSubnet, settings.Networking.ServiceSubnet = cluster.Network.PodCIDR.String(), cluster.Network.ServiceCIDR.String()
	// kubeadm adds the endpoint and each host's own name and address. Loopback is for SSH tunnels.
	settings.APIServer.CertSANs = append([]string{"localhost", "127.0.0.1"}, plane.CertificateNames...)
	if plane.VIPAddress.IsValid() {
		settings.APIServer.CertSANs = append(settings.APIServer.CertSANs, plane.VIPAddress.String())
	}
	// Without the second, a server that is told to stop waits for its watches until the kubelet kills it.
	settings.APIServer.ExtraArgs = []argument{{"encryption-provider-config", encryptionPath}, {"shutdown-send-retry-after", "true"}}
	// It makes an account and a token for each of its controllers before any works, which the usual burst of 30 spreads over six seconds.
	settings.ControllerManager.ExtraArgs = []argument{{"kube-api-burst", "200"}}
	return settings
}

func proxySettings(cluster *model.Cluster) proxyConfiguration {
	settings := proxyConfiguration{typeMeta: proxyType, Mode: string(cluster.Network.ProxyMode)}
	// Else every node answers ARP for load-balancer addresses.
	settings.IPVS.StrictARP = cluster.Network.ProxyMode == spec.ProxyIPVS
	// The size of the conntrack table belongs to the whole kernel.
	if slices.ContainsFunc(cluster.Nodes, func(n model.Node) bool { return n.Facts.SharedKernel }) {
		settings.Conntrack.MaxPerCore = new(0)
	}
	return settings
}

func registration(cluster *model.Cluster, n model.Node) nodeRegistration {
	registration := nodeRegistration{
		Name: n.Name, CRISocket: linux.RuntimeSocket, Taints: n.AllTaints(), ImagePullPolicy: "Never",
		// Else the kubelet may take the VIP, or the address of another interface.
		KubeletExtraArgs: []argument{{"node-ip", n.NodeIP()}},
	}
	if n.IsWindows() {
		registration.CRISocket = windows.RuntimePipe
		return registration
	}
	// In a container, kubeadm finds no kernel configuration to verify.
	if n.Facts.SharedKernel || distro.NeedsCgroupV1(cluster, n) {
		registration.IgnorePreflightErrors = []string{"SystemVerification"}
	}
	// kubeadm takes the lost+found of etcd's own disk for data.
	if folder := (Distribution{}).EtcdFolder(cluster.Cluster, cluster.Settings); n.RunsEtcd() && slices.Contains(n.Facts.BareDisks, path.Clean(folder)) {
		registration.IgnorePreflightErrors = append(registration.IgnorePreflightErrors, "DirAvailable-"+strings.ReplaceAll(folder, "/", "-"))
	}
	return registration
}

// EtcdFolder implements distro.Distribution.
func (Distribution) EtcdFolder(file *spec.Cluster, settings string) string {
	patched, live := parseDocument[clusterConfiguration](string(file.Kubernetes.Patches.Kubeadm)), parseConfig(settings).control
	return cmp.Or(patched.fields.Etcd.Local.DataDir, live.fields.Etcd.Local.DataDir, path.Dir(etcdData))
}

func (i *installer) endpoint(n model.Node) apiEndpoint {
	return apiEndpoint{n.Address.String(), i.cluster.APIPort()}
}

func (i *installer) initConfig(n model.Node, limits timeouts) (string, error) {
	text, err := yaml.Marshal(initConfiguration{
		typeMeta: typeMeta{kubeadmFormat, "InitConfiguration"}, LocalAPIEndpoint: i.endpoint(n), NodeRegistration: registration(i.cluster, n),
		// kubeadm insists on making one, and nobody learns it.
		BootstrapTokens: []bootstrapToken{{tokenDescription, tokenLife.String()}},
		Timeouts:        limits,
	})
	return string(text) + separator + i.wanted.String(), err
}

func (i *installer) joinConfig(n model.Node, limits timeouts) (string, error) {
	config := joinConfiguration{typeMeta: typeMeta{kubeadmFormat, "JoinConfiguration"}, NodeRegistration: registration(i.cluster, n), Timeouts: limits}
	// Go takes a path with no drive for a relative one there.
	if config.Discovery.File.KubeConfigPath = discoveryPath; n.IsWindows() {
		config.Discovery.File.KubeConfigPath, config.CACertPath = windows.Drive+discoveryPath, windows.Drive+caPath
	}
	if n.IsControlPlane() {
		config.ControlPlane.LocalAPIEndpoint = i.endpoint(n)
	}
	text, err := yaml.Marshal(config)
	return string(text), err
}
