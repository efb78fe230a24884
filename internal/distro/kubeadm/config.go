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

// clusterSettings are the documents that kubeadm keeps in the cluster.
func clusterSettings(cluster *model.Cluster, picker *artifact.Picker) (string, error) {
	patches := cluster.Kubernetes.Patches
	own := controlSettings(cluster, picker)
	// The API server's pod has only the folder of keys that the patch names.
	if folder := parseConfig(string(patches.Kubeadm)).control.CertificatesDir; folder != "" {
		own.APIServer.ExtraArgs[0].Value = path.Join(folder, path.Base(encryptionPath))
	}
	control, controlErr := distro.Patched(own, patches.Kubeadm)
	kubelet, kubeletErr := distro.ClusterKubelet(cluster)
	proxy, proxyErr := distro.Patched(proxySettings(cluster), patches.KubeProxy)
	return control + "---\n" + kubelet + "---\n" + proxy, errors.Join(controlErr, kubeletErr, proxyErr)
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
		KubeletExtraArgs: []argument{{"node-ip", n.Address.String()}},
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
	if folder := (Distribution{}).EtcdFolder(cluster.Cluster, cluster.Settings); n.IsControlPlane() && slices.Contains(n.Facts.BareDisks, path.Clean(folder)) {
		registration.IgnorePreflightErrors = append(registration.IgnorePreflightErrors, "DirAvailable-"+strings.ReplaceAll(folder, "/", "-"))
	}
	return registration
}

// EtcdFolder implements distro.Distribution.
func (Distribution) EtcdFolder(file *spec.Cluster, settings string) string {
	patched, live := parseConfig(string(file.Kubernetes.Patches.Kubeadm)), parseConfig(settings)
	return cmp.Or(patched.control.Etcd.Local.DataDir, live.control.Etcd.Local.DataDir, path.Dir(etcdData))
}

func (i *installer) endpoint(n model.Node) apiEndpoint {
	return apiEndpoint{n.Address.String(), i.cluster.APIPort()}
}

func (i *installer) initConfig(n model.Node) (string, error) {
	text, err := yaml.Marshal(initConfiguration{
		typeMeta: typeMeta{kubeadmFormat, "InitConfiguration"}, LocalAPIEndpoint: i.endpoint(n), NodeRegistration: registration(i.cluster, n),
		// kubeadm insists on making one, and nobody learns it.
		BootstrapTokens: []bootstrapToken{{tokenDescription, tokenLife.String()}},
	})
	return string(text) + "---\n" + i.wanted.text, err
}

func (i *installer) joinConfig(n model.Node) (string, error) {
	config := joinConfiguration{typeMeta: typeMeta{kubeadmFormat, "JoinConfiguration"}, NodeRegistration: registration(i.cluster, n)}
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
