package flannel

import (
	"fmt"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/node/windows"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// overlayTemplate takes the HNS network, the pod range and the service range. Only what leaves both is translated.
const overlayTemplate = `{
  "cniVersion": "0.3.1",
  "name": %q,
  "type": "win-overlay",
  "apiVersion": 2,
  "capabilities": {"portMappings": true, "dns": true},
  "ipam": {"type": "host-local", "dataDir": "C:/var/lib/cni/networks", "ranges": [[{"subnet": "SUBNET", "rangeStart": "FIRST"}]]},
  "policies": [
    {"name": "EndpointPolicy", "value": {"Type": "OutBoundNAT", "Settings": {"Exceptions": [%q, %q]}}},
    {"name": "EndpointPolicy", "value": {"Type": "SDNRoute", "Settings": {"DestinationPrefix": %[3]q, "NeedEncap": true}}}
  ]
}
`

// onWindows is a service, as upstream has no image for Windows. It finds the adapter by the node's address.
func onWindows(cluster *model.Cluster, n model.Node, picker *artifact.Picker) windows.Network {
	const name, settings = "flanneld", "/etc/slipway/net-conf.json"
	definition := windows.Definition{Name: name, Variables: []string{"NODE_NAME=" + n.Name, "NO_PROXY=*"}, Command: []string{
		windows.Program(name), "--kube-subnet-mgr", "--kubeconfig-file=" + windows.Drive + windows.KubeconfigPath(name), "--iface=" + n.Address.String(),
		"--net-config-path=" + windows.Drive + settings, "--subnet-file=" + windows.Drive + "/run/flannel/subnet.env",
	}}
	conf := netConfOf(cluster)
	conf.EnableNFTables, conf.Backend.MTU = false, 0
	files := append(windows.Programs(n, picker, spec.ComponentFlannel, name+".exe"),
		node.File{Path: settings, Mode: 0o644, Text: conf.String(), Unmarked: true})
	network := deviceOf(cluster.Network.Flannel.VNI)
	return windows.Network{
		Name: network, Template: fmt.Sprintf(overlayTemplate, network, cluster.Network.PodCIDR, cluster.Network.ServiceCIDR),
		Daemons: []windows.Daemon{{Service: definition.Service(files), Namespace: namespace, Account: "flannel"}},
	}
}
