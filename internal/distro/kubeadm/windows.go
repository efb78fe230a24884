package kubeadm

import (
	_ "embed" // for the script
	"slices"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/node/windows"
	"github.com/slipway-k8s/slipway/internal/spec"
)

//go:embed windows.ps1
var windowsLibrary string

// windowsKubelet has as flags what kubeadm would put in a file for systemd, and what Windows needs in place of the cluster's settings.
func (i *installer) windowsKubelet(n model.Node) node.Service {
	const drive = windows.Drive
	command := []string{
		windows.Program("kubelet"), "--bootstrap-kubeconfig=" + drive + "/etc/kubernetes/bootstrap-kubelet.conf", "--kubeconfig=" + drive + kubeletConf,
		"--config=" + drive + kubeletSettings, "--cert-dir=" + drive + "/var/lib/kubelet/pki", "--hostname-override=" + n.Name,
		"--node-ip=" + n.NodeIP(),
		"--container-runtime-endpoint=" + windows.RuntimePipe, "--cgroups-per-qos=false", "--enforce-node-allocatable=", "--resolv-conf=",
	}
	if i.cluster.SignedKubelets {
		command = append(command, "--rotate-server-certificates")
	}
	// kubeadm taints a node only after it has registered, when Linux pods could have come.
	for _, taint := range n.AllTaints() {
		if taint == model.WindowsTaint {
			command = append(command, "--register-with-taints="+taint.ToString())
		}
	}
	definition := windows.Definition{Name: "kubelet", Command: command, Condition: kubeletSettings, Variables: []string{"NO_PROXY=*"}}
	return definition.Service(windows.Programs(n, i.picker, spec.ComponentKubernetes, "kubelet.exe"))
}

func haltingWindows() []host.Command {
	return []host.Command{host.PowerShell("keep the kubelet from starting", windowsLibrary, "Suspend-Kubelet", kubeletSettings), windows.StopPods()}
}

// undoingWindows leaves the folder of the kubelet's keys closed to users.
func undoingWindows() []host.Command {
	return slices.Concat(haltingWindows(), []host.Command{windows.Empty(nodeData...), windows.Protect("/var/lib/kubelet/pki")})
}
