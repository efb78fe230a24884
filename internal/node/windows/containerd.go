package windows

import (
	"fmt"
	"strings"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// The folders of CNI are those that Calico writes to.
const (
	Plugins        = "/opt/cni/bin"
	PluginSettings = "/etc/cni/net.d"
	runtimeConfig  = "/etc/containerd/config.toml"
)

const containerdConfig = `version = 3

[plugins.'io.containerd.cri.v1.images'.pinned_images]
sandbox = %q

[plugins.'io.containerd.cri.v1.images'.registry]
config_path = "C:/etc/containerd/certs.d"

[plugins.'io.containerd.cri.v1.runtime'.cni]
bin_dirs = ["` + Drive + Plugins + `"]
conf_dir = "` + Drive + PluginSettings + `"
`

// Containerd is the container runtime. It finds its shim beside itself.
func Containerd(cluster *model.Cluster, n model.Node, picker *artifact.Picker) node.Service {
	definition := Definition{Name: "containerd", Command: []string{Program("containerd"), "--config=" + Drive + runtimeConfig}}
	if cluster.HasProxy() {
		definition.Variables = []string{
			"HTTP_PROXY=" + cluster.Proxy.HTTP, "HTTPS_PROXY=" + cluster.Proxy.HTTPS, "NO_PROXY=" + strings.Join(cluster.ProxyExceptions(), ","),
		}
	}
	config := node.WithLogins(cluster, node.Config(runtimeConfig, fmt.Sprintf(containerdConfig, picker.Reference(node.PauseImage))))
	service := definition.Service(append(Programs(n, picker, spec.ComponentContainerd, "containerd.exe", "containerd-shim-runhcs-v1.exe", "ctr.exe"), config))
	// A proxy's URL may hold a password.
	service.Files[len(service.Files)-1].Secret = cluster.HasProxy()
	return service
}

// RuntimeTools is what containerd reads or runs afresh each time, so a change needs no restart.
func RuntimeTools(cluster *model.Cluster, n model.Node, picker *artifact.Picker) node.Files {
	files := Programs(n, picker, spec.ComponentCrictl, "crictl.exe").With(node.RegistryFiles(cluster, n))
	if cluster.OwnPlugins {
		return files
	}
	return files.With(node.Programs(picker, spec.ComponentCNIPlugins, n.Facts.Platform(), Plugins, "host-local.exe", "win-overlay.exe"))
}
