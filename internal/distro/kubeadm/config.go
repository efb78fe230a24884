package kubeadm

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const encryptionPath = pkiFolder + "/encryption.yaml"

var (
	kubeletType = typeMeta{"kubelet.config.k8s.io/v1beta1", "KubeletConfiguration"}
	proxyType   = typeMeta{"kubeproxy.config.k8s.io/v1alpha1", "KubeProxyConfiguration"}
)

// patched is a document with the file's patch merged over it.
func patched[Document any](document Document, patch spec.Patch) (string, error) {
	text, err := yaml.Marshal(document)
	if err != nil || patch == "" {
		return string(text), err
	}
	return merged(string(text), patch)
}

func merged(document string, patch spec.Patch) (string, error) {
	whole, err := merge2.MergeStrings(string(patch), document, true, kyaml.MergeOptions{ListIncreaseDirection: kyaml.MergeOptionsListAppend})
	if err != nil {
		return "", fmt.Errorf("merge kubernetes.patches: %w; give each field the shape that it has in upstream's configuration", err)
	}
	// Through JSON, so that comments, order and style in the file are no change to the cluster.
	text, err := yaml.YAMLToJSON([]byte(whole))
	if err == nil {
		text, err = yaml.JSONToYAML(text)
	}
	return string(text), err
}

// imageOf splits a reference as kubeadm wants it: the folder that holds the image, and the tag.
func imageOf(picker *artifact.Picker, name artifact.ImageName) imageMeta {
	repository, last := path.Split(picker.Reference(name))
	_, tag, _ := strings.Cut(last, ":")
	return imageMeta{strings.TrimSuffix(repository, "/"), tag}
}

// clusterSettings are the documents that kubeadm keeps in the cluster.
func clusterSettings(cluster *model.Cluster, picker *artifact.Picker) (string, error) {
	patches := cluster.Kubernetes.Patches
	control, controlErr := patched(controlSettings(cluster, picker), patches.Kubeadm)
	kubelet, kubeletErr := patched(kubeletConfiguration{typeMeta: kubeletType, CgroupDriver: "systemd"}, patches.Kubelet)
	proxy, proxyErr := patched(proxySettings(cluster), patches.KubeProxy)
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

// needsCgroupV1 is true only once the rule cgroup-v1 has been waived.
func needsCgroupV1(cluster *model.Cluster, n model.Node) bool {
	return !n.Facts.CgroupV2 && cluster.Version.AtLeast(1, 35)
}

// largeDisk is where the kubelet's default, to keep 15% free, starts to waste more than any node needs.
const largeDisk = 100 << 30

// nodeSettings are the kubelet's settings that follow from one host's facts.
func nodeSettings(cluster *model.Cluster, n model.Node) (string, error) {
	settings := kubeletConfiguration{typeMeta: kubeletType, ResolvConf: n.Facts.ResolvConf(), ServerTLSBootstrap: cluster.SignedKubelets}
	if needsCgroupV1(cluster, n) {
		settings.FailCgroupV1 = new(false)
	}
	if n.Facts.SharedKernel {
		settings.FailSwapOn = new(false)
	}
	if n.Facts.Disks[0].Bytes > largeDisk {
		settings.EvictionHard = evictions{Memory: "100Mi", NodeBytes: "2Gi", NodeInodes: "5%", ImageBytes: "3Gi", ImageInodes: "5%"}
		settings.ImageGCHighThresholdPercent, settings.ImageGCLowThresholdPercent = 95, 90
	}
	// This file wins over the cluster's settings, so the patch must win here too.
	return patched(settings, cluster.Kubernetes.Patches.Kubelet)
}

func (i *installer) registration(n model.Node) nodeRegistration {
	registration := nodeRegistration{
		Name: n.Name, CRISocket: linux.RuntimeSocket, Taints: n.AllTaints(), ImagePullPolicy: "Never",
		// Else the kubelet may take the VIP, or the address of another interface.
		KubeletExtraArgs: []argument{{"node-ip", n.Address.String()}},
	}
	// In a container, kubeadm finds no kernel configuration to verify.
	if n.Facts.SharedKernel || needsCgroupV1(i.cluster, n) {
		registration.IgnorePreflightErrors = []string{"SystemVerification"}
	}
	return registration
}

func (i *installer) endpoint(n model.Node) apiEndpoint {
	return apiEndpoint{n.Address.String(), i.cluster.APIPort()}
}

func (i *installer) initConfig(n model.Node) (string, error) {
	text, err := yaml.Marshal(initConfiguration{
		typeMeta: typeMeta{kubeadmFormat, "InitConfiguration"}, LocalAPIEndpoint: i.endpoint(n), NodeRegistration: i.registration(n),
		// kubeadm insists on making one, and nobody learns it.
		BootstrapTokens: []bootstrapToken{{tokenDescription, tokenLife.String()}},
	})
	return string(text) + "---\n" + i.settings, err
}

func (i *installer) joinConfig(n model.Node) (string, error) {
	config := joinConfiguration{typeMeta: typeMeta{kubeadmFormat, "JoinConfiguration"}, NodeRegistration: i.registration(n)}
	config.Discovery.File.KubeConfigPath = discoveryPath
	if n.IsControlPlane() {
		config.ControlPlane.LocalAPIEndpoint = i.endpoint(n)
	}
	text, err := yaml.Marshal(config)
	return string(text), err
}
