// Package kubeadm builds clusters with kubeadm and stacked etcd.
package kubeadm

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const (
	pkiFolder      = "/etc/kubernetes/pki"
	caPath         = pkiFolder + "/ca.crt"
	adminConf      = "/etc/kubernetes/admin.conf"
	superAdminConf = "/etc/kubernetes/super-admin.conf"
	kubeletConf    = "/etc/kubernetes/kubelet.conf"
	staticPods     = "/etc/kubernetes/manifests"
	apiServerPod   = staticPods + "/kube-apiserver.yaml"
	etcdData       = "/var/lib/etcd/member"

	// runFolder is in memory, so the token in kubeadm's configuration never reaches a disk.
	runFolder = "/run/slipway"
)

// Distribution implements distro.Distribution.
type Distribution struct{}

// Survey implements distro.Distribution.
func (Distribution) Survey(ctx context.Context, machine host.Reader) (distro.Membership, error) {
	files, err := machine.Read(ctx, distro.Evidence(caPath, kubeletConf, apiServerPod)...)
	if err != nil {
		return distro.Membership{}, err
	}
	return membershipOf(files)
}

var apiImage, apiPort = regexp.MustCompile(`(?m)^ *image: \S*/kube-apiserver:([^@\s]+)`), regexp.MustCompile(`--secure-port=(\d+)`)

func membershipOf(files host.Texts) (distro.Membership, error) {
	held, err := distro.Held(files, spec.Kubeadm, files[caPath], files.Has(kubeletConf))
	// What does not parse stays zero, and is then taken to differ from the file.
	if image, port := apiImage.FindStringSubmatch(files[apiServerPod]), apiPort.FindStringSubmatch(files[apiServerPod]); image != nil && port != nil {
		held.Version, _ = spec.ParseVersion(image[1])
		held.APIPort, _ = strconv.Atoi(port[1])
	}
	return held, err
}

// Kubeconfig implements distro.Distribution.
func (Distribution) Kubeconfig(ctx context.Context, machine host.Reader) ([]byte, error) {
	files, err := machine.Read(ctx, adminConf)
	if err == nil && !files.Has(adminConf) {
		err = errors.New(adminConf + " is missing; copy it from another control-plane host")
	}
	return []byte(files[adminConf]), err
}

// Explain implements distro.Distribution.
func (Distribution) Explain(ctx context.Context, machine host.Reader) string {
	// With no runtime to ask, the kubelet's journal says so.
	containers, _ := machine.Containers(ctx, "kube-system")
	var evidence strings.Builder
	for _, container := range containers {
		if !container.Running {
			lines, err := machine.ContainerLog(ctx, container.ID, 8)
			evidence.WriteString(node.Evidence("The container "+container.Name+" has stopped, and its log ends with", lines, err))
		}
	}
	if evidence.Len() > 0 {
		return evidence.String()
	}
	return node.Journal(ctx, machine, kubeletUnitName)
}

// Plane implements distro.Distribution.
func (Distribution) Plane(ctx context.Context, machine host.Reader) (hasEtcd, hasAPIServer bool) {
	files, err := machine.Read(ctx, apiServerPod)
	return hasEtcdData(ctx, machine), files.Has(apiServerPod) || err != nil
}

// Ports implements distro.Distribution.
func (Distribution) Ports(file *spec.Cluster) []model.Port {
	const plane, member, all, nobody = model.ControlPlane, model.Etcd, model.Everyone, model.Nobody
	return []model.Port{
		model.TCP(file.APIPort(), "the API server", plane, all), model.TCP(2379, "etcd's clients", member, plane),
		model.TCP(2380, "etcd's peers", member, member),
		model.TCP(10250, "the kubelet", all, plane), model.TCP(2381, "etcd's health", member, nobody),
		model.TCP(10257, "the controller manager", plane, nobody), model.TCP(10259, "the scheduler", plane, nobody),
		model.TCP(10248, "the kubelet's health", all, nobody),
		model.TCP(10249, "kube-proxy's metrics", all, nobody), model.TCP(10256, "kube-proxy's health", all, nobody),
	}
}

// Refuses implements distro.Distribution.
func (Distribution) Refuses(file *spec.Cluster) []distro.Fixed {
	if file.Kubernetes.Patches.K3s == "" {
		return nil
	}
	return []distro.Fixed{{Subject: "kubernetes.patches.k3s", Reason: "The distribution is kubeadm, so a patch for k3s would have no effect."}}
}

// Packaged implements distro.Distribution.
func (Distribution) Packaged(*spec.Cluster) []string { return nil }

// installer implements distro.Installer.
type installer struct {
	cluster *model.Cluster
	picker  *artifact.Picker
	secrets *redact.Set
	// wanted is the file's, on top of an adopted cluster's own.
	wanted clusterConfig
}

// Installer implements distro.Distribution.
func (Distribution) Installer(cluster *model.Cluster, picker *artifact.Picker, secrets *redact.Set) (distro.Installer, error) {
	configOf := ownConfig
	if parseConfig(cluster.Settings).adopted {
		configOf = adoptedConfig
	}
	wanted, err := configOf(cluster, picker)
	if err == nil {
		err = wanted.addFileDigests(cluster.Cluster)
	}
	return &installer{cluster, picker, secrets, wanted}, err
}
