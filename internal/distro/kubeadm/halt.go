package kubeadm

import (
	"context"
	"slices"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Without its settings the kubelet's unit does not start, and so no static pod does.
const haltScript = distro.MarkUnfinished +
	`if [ -e ` + kubeletSettings + ` ]; then mv ` + kubeletSettings + ` ` + kubeletSettings + `.halted; sync -d /var/lib/kubelet; fi; ` +
	`if [ "$(readlink /root/.kube/config)" = ` + adminConf + ` ]; then rm /root/.kube/config; fi`

func halting(file *spec.Cluster, machine *host.Host) []host.Command {
	if machine.Windows {
		return haltingWindows()
	}
	return []host.Command{host.Script("keep the kubelet from starting", haltScript), linux.StopPods(), linux.DropAddress(file.ControlPlane.VIPAddress)}
}

// Halt implements distro.Distribution.
func (Distribution) Halt(file *spec.Cluster) node.Task {
	return node.Running("stop the kubelet and every pod, with etcd, the API and the VIP where it has them",
		func(ctx context.Context, machine *host.Host) error {
			return machine.RunAll(ctx, halting(file, machine)...)
		})
}

// Nothing is deleted that cannot be made again. The arguments are etcd's folders. -H is for a folder of keys that is a link.
const asideScript = `[ -e ` + distro.UnfinishedPath + ` ]; umask 077; mkdir -p ` + distro.AsideFolder + `; ` +
	`aside=$(mktemp -d ` + distro.AsideFolder + `/$(date +%Y%m%dT%H%M%S).XXXX); ` +
	`for d in ` + pkiFolder + ` ` + staticPods + `; do if [ -e $d ]; then cp -aH $d "$aside"; fi; done; ` +
	`for d; do if [ -e "$d" ]; then mv --backup=numbered "$d" "$aside"; fi; done; sync -f "$aside"; rmdir "$aside" 2>/dev/null || true`

func settingAside(etcdFolders []string) host.Command {
	return host.Script("set etcd's data and the keys aside", asideScript, etcdFolders...)
}

// nodeData is what kubeadm and the kubelet make, but for the static pods and etcd's data.
var nodeData = []string{
	"/var/lib/kubelet", pkiFolder, adminConf, superAdminConf, kubeletConf, "/etc/kubernetes/bootstrap-kubelet.conf",
	"/etc/kubernetes/controller-manager.conf", "/etc/kubernetes/scheduler.conf", "/etc/kubernetes/tmp",
}

// undoing takes an unfinished host back to blank. Its pod network goes too, as it may get another range.
func undoing(file *spec.Cluster, was distro.Record, machine *host.Host) []host.Command {
	if machine.Windows {
		return undoingWindows()
	}
	var etcdFolders []string
	if was.Role.Roles().Has(spec.RunsEtcd) {
		etcdFolders = parseConfig(was.Settings).etcdFolders().contents()
	}
	// The other static pods of an adopted host are its owner's.
	pods := []string{staticPods}
	if was.Adopted {
		pods = controlPlanePods()
	}
	return append(halting(file, machine), settingAside(etcdFolders), linux.Empty(slices.Concat(pods, nodeData)...), linux.DropLinks())
}

func controlPlanePods() (paths []string) {
	for _, name := range controlPlaneComponents {
		paths = append(paths, staticPods+"/"+name+".yaml")
	}
	return paths
}

// Layout implements distro.Distribution.
func (Distribution) Layout() distro.Layout {
	data := slices.Concat([]string{etcdData}, nodeData, []string{"/var/log/pods", "/var/log/containers", logPath}, controlPlanePods())
	return distro.Layout{
		Release: spec.ComponentKubernetes, ReadyPath: "readyz", DataFolders: []string{"kubelet", "containerd", "etcd"},
		StaticPods: staticPods, AdminKubeconfig: adminConf, Database: etcdData + "/snap/db", KubeletCertificate: kubeletCertificate, Data: data,
	}
}
