package kubeadm

import (
	"fmt"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	"github.com/slipway-k8s/slipway/internal/node/windows"
	"github.com/slipway-k8s/slipway/internal/spec"
)

var (
	proxyImage = artifact.ImageName{Component: spec.ComponentKubernetes, Name: "kube-proxy"}
	dnsImage   = artifact.Only(spec.ComponentCoreDNS)
	etcdImage  = artifact.Only(spec.ComponentEtcd)
)

func (i *installer) Software(n model.Node) (distro.Software, error) {
	service, err := i.service(n)
	software := distro.Software{
		Service: service, ServiceName: "the kubelet", RuntimeTools: i.runtimeTools(n), Tools: i.tools(n), OwnTools: i.ownTools(n), Images: imagesOf(n),
		Load:           func(images []artifact.Image) node.Task { return node.Images{Source: i.picker.Source, Images: images} },
		Unpin:          func(images []artifact.Image) node.Task { return node.Unpin(images) },
		FollowEndpoint: i.followEndpoint(n), FetchKubeletConfig: fetchKubeletConfig(),
	}
	if n.Adopted {
		software.RemovePackages = linux.Displace(n.Facts, false)
	} else {
		software.Runtime = new(i.runtime(n))
	}
	if n.IsControlPlane() && n.Joined {
		software.ServingNames = i.keepServingNames(n)
	}
	return software, err
}

func imagesOf(n model.Node) []artifact.ImageName {
	if n.IsWindows() {
		return []artifact.ImageName{node.PauseImage}
	}
	images := []artifact.ImageName{proxyImage, dnsImage, node.PauseImage}
	if n.IsControlPlane() {
		for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
			images = append(images, artifact.ImageName{Component: spec.ComponentKubernetes, Name: name})
		}
		images = append(images, etcdImage)
	}
	return images
}

func (i *installer) runtime(n model.Node) node.Service {
	if n.IsWindows() {
		return windows.Containerd(i.cluster, n, i.picker)
	}
	return linux.Containerd(i.cluster, n, i.picker)
}

func (i *installer) runtimeTools(n model.Node) node.Files {
	if n.IsWindows() {
		return windows.RuntimeTools(i.cluster, n, i.picker)
	}
	return linux.RuntimeTools(i.cluster, n, i.picker)
}

const (
	kubeletUnitName = "kubelet.service"
	kubeletSettings = "/var/lib/kubelet/config.yaml"
)

const kubeletUnit = `[Unit]
Description=kubelet
Wants=network-online.target containerd.service
After=network-online.target containerd.service swap.target
# Until kubeadm has written this, the kubelet could only crash.
ConditionPathExists=` + kubeletSettings + `

[Service]
# It speaks only to the cluster, so a proxy that systemd gives to every service must not apply.
Environment=NO_PROXY=*
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
%sExecStart=/usr/local/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=` + kubeletConf + ` \
  --config=` + kubeletSettings + ` --config-dir=/etc/kubernetes/kubelet.conf.d%s $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
`

func (i *installer) service(n model.Node) (node.Service, error) {
	if n.IsWindows() {
		return i.windowsKubelet(n), nil
	}
	program := node.Programs(i.picker, spec.ComponentKubernetes, n.Facts.Platform(), linux.Bin, "kubelet")
	// A unit that starts this very path is Kubespray's or the user's, with settings that only it knows.
	if n.Adopted && n.Facts.KubeletProgram == program[0].Path {
		return node.Service{Unit: kubeletUnitName, Files: program}, nil
	}
	swapOff := "ExecStartPre=-swapoff --all\n"
	if n.Facts.SharedKernel || i.cluster.KeepsSwap(n) {
		swapOff = ""
	}
	// kubeadm leaves this out when it is the host's name, which DHCP or cloud-init may change.
	name := " --hostname-override=" + n.Name
	if i.cluster.Bootstrapped {
		name = ""
	}
	settings, err := distro.NodeKubelet(i.cluster, n)
	// That drop-in, which a package may leave, would start the package's kubelet.
	return node.Service{Unit: kubeletUnitName, Condition: kubeletSettings, Obsolete: []string{"/etc/systemd/system/kubelet.service.d/10-kubeadm.conf"},
		Files: append(program,
			node.Config("/etc/systemd/system/"+kubeletUnitName, fmt.Sprintf(kubeletUnit, swapOff, name)),
			node.Config("/etc/kubernetes/kubelet.conf.d/10-slipway.conf", settings),
		).With(linux.Resolver(n))}, err
}

func (i *installer) tools(n model.Node) node.Files {
	if n.IsWindows() {
		return windows.Programs(n, i.picker, spec.ComponentKubernetes, "kubeadm.exe")
	}
	names := []string{"kubeadm"}
	// A worker has no kubeconfig for it.
	if n.IsControlPlane() {
		names = append(names, "kubectl")
	}
	return node.Programs(i.picker, spec.ComponentKubernetes, n.Facts.Platform(), linux.Bin, names...).With(i.ownTools(n))
}

func (i *installer) ownTools(n model.Node) node.Files {
	if !n.IsControlPlane() {
		return nil
	}
	return etcd.Client(i.picker, n, i.wanted.etcdAccess(n.Address))
}
