package windows

import (
	"cmp"
	"context"
	_ "embed" // for the script
	"errors"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

//go:embed await-network.ps1
var awaitNetworkScript string

// Network is a pod network's part of a Windows node.
type Network struct {
	// Name is that of the HNS network that it makes.
	Name string
	// Daemons are empty where its own pods do the work.
	Daemons []Daemon
	// Endpoint is the HNS endpoint whose address kube-proxy may use. Without one, Template is the CNI configuration,
	// with SUBNET and FIRST for the node's range and the first address of it for pods.
	Endpoint, Template string
	// ProxyFlags are what it wants of kube-proxy.
	ProxyFlags []string
	// ProxyService names kube-proxy's service, where that cannot have the name of its program.
	ProxyService string
}

// Works says why the host's virtual switch is not there yet.
func (n Network) Works(ctx context.Context, machine host.Reader) error {
	found, err := machine.Networks(ctx)
	if err == nil && !slices.ContainsFunc(found, func(f host.HNSNetwork) bool { return f.Name == n.Name && f.Address.IsValid() }) {
		return errors.New("the pod network has not made the HNS network " + n.Name)
	}
	return err
}

// Daemon is a service that logs in to the API as its twin on Linux does.
type Daemon struct {
	node.Service
	// Namespace and Account name the twin's ServiceAccount.
	Namespace, Account string
	// Kubeconfig gives the kubeconfig, which is empty while there is no token yet.
	Kubeconfig func(context.Context) (string, error)
}

// KubeconfigPath is where a Daemon has its kubeconfig.
func KubeconfigPath(name string) string { return "/etc/kubernetes/" + name + ".conf" }

func (d Daemon) with(kubeconfig string) node.Service {
	service := d.Service
	service.Files = service.With(node.Files{{Path: KubeconfigPath(strings.TrimPrefix(d.Unit, "slipway-")), Mode: 0o600,
		Text: node.Header + kubeconfig, Secret: true}})
	return service
}

// Pending implements node.Task.
func (d Daemon) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	kubeconfig, err := d.Kubeconfig(ctx)
	if err != nil {
		return nil, err
	}
	return d.with(kubeconfig).Pending(ctx, machine)
}

// Apply implements node.Task.
func (d Daemon) Apply(ctx context.Context, machine *host.Host) error {
	kubeconfig, err := d.Kubeconfig(ctx)
	if err != nil {
		return err
	}
	return d.with(kubeconfig).Apply(ctx, machine)
}

// Render implements node.Renderer.
func (d Daemon) Render() (node.Files, error) { return d.with("").Render() }

// Proxy is kube-proxy, which starts once the pod network has.
func Proxy(cluster *model.Cluster, n model.Node, picker *artifact.Picker, network Network) Daemon {
	const name, script, template = "kube-proxy", Bin + "/await-network.ps1", "/etc/slipway/cni.json"
	files := append(Programs(n, picker, spec.ComponentKubernetes, name+".exe"), node.Config(script, awaitNetworkScript))
	prepare := []string{"powershell.exe", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", Drive + script, "-Network", network.Name}
	if network.Endpoint != "" {
		prepare = append(prepare, "-Endpoint", network.Endpoint)
	} else {
		files, prepare = append(files, node.Config(template, network.Template)), append(prepare, "-Template", Drive+template, "-Settings", Drive+ownNetwork)
	}
	definition := Definition{Name: cmp.Or(network.ProxyService, name), Prepare: prepare, Command: append([]string{
		Program(name), "--kubeconfig=" + Drive + KubeconfigPath(name), "--hostname-override=" + n.Name, "--proxy-mode=kernelspace",
		"--cluster-cidr=" + cluster.Network.PodCIDR.String(), "--network-name=" + network.Name,
	}, network.ProxyFlags...)}
	return Daemon{Service: definition.Service(files), Namespace: "kube-system", Account: name}
}

// ownNetwork is what becomes of a Network's Template.
const ownNetwork = PluginSettings + "/10-slipway.conf"
