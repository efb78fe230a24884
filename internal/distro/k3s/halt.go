package k3s

import (
	_ "embed" // for the script
	"strings"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	"github.com/slipway-k8s/slipway/internal/spec"
)

//go:embed stop.sh
var stopScript string

// halted ends the name of a member file that k3s no longer reads.
const halted = ".halted"

const haltScript = distro.MarkUnfinished + `if [ -e ` + memberPath + ` ]; then mv ` + memberPath + ` ` + memberPath + halted + `; sync -d ` +
	configFolder + `/config.yaml.d; fi`

func halting(file *spec.Cluster) []host.Command {
	stop := host.Command{Name: "stop k3s and its pods", Args: []string{"bash", "-c", stopScript, "stop", serverUnit, agentUnit}}
	return []host.Command{host.Script("keep k3s from starting", haltScript), stop, linux.DropAddress(file.ControlPlane.VIPAddress)}
}

// Halt implements distro.Distribution.
func (Distribution) Halt(file *spec.Cluster) node.Task {
	return node.Commands("stop k3s and every pod, with etcd, the API and the VIP where it has them", halting(file)...)
}

// Nothing is deleted that cannot be made again. The images stay, and so does the node's password.
const asideScript = `[ -e ` + distro.UnfinishedPath + ` ]; aside=` + distro.AsideFolder + `/$(date +%Y%m%dT%H%M%S); umask 077; mkdir -p "$aside"; ` +
	`for name in db tls cred agent-token node-token token; do f=` + serverFolder + `/$name; if [ -e $f ] || [ -L $f ]; then mv $f "$aside"; fi; ` +
	`done; sync -f "$aside"; ` +
	`rm -f ` + agentFolder + `/*.crt ` + agentFolder + `/*.key ` + agentFolder + `/*.kubeconfig ` + agentFolder + `/etc/*load-balancer.json`

// The user's own static pods are a part of the host's configuration. A name with a dot is that of a VIP which has been handed over.
const ownPodsScript = `for pod in ` + staticPods + `/*.yaml ` + staticPods + `/.*.yaml; do ` +
	`if [ -f "$pod" ] && [ "$(head -n 1 "$pod")" = "$1" ]; then rm "$pod"; fi; done`

// undoing takes an unfinished host back to blank. Its pod network goes too, as it may get another range.
func undoing(file *spec.Cluster) []host.Command {
	return append(halting(file), host.Script("set etcd's data and the keys aside", asideScript),
		host.Script("remove Slipway's static pods", ownPodsScript, strings.TrimSpace(node.Header)),
		linux.Empty("/run/k3s", "/var/lib/kubelet", "/run/flannel", adminKubeconfig, memberPath+halted, restoringPath), linux.DropLinks())
}
