package kubeadm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// BootstrapFolder is where Cluster API's bootstrap data puts kubeadm's configuration.
const BootstrapFolder = "/run/kubeadm"

// Bootstrap fits a configuration from Cluster API, which knows nothing of the host, to a cluster's only node.
type Bootstrap struct {
	Cluster    *model.Cluster
	ProviderID string
	// Offline is true when the host has all the images that it can get.
	Offline bool
	// Again is true when an earlier try was interrupted. kubeadm's phases can be repeated, and etcd may count on this host already.
	Again bool

	// initServer is the API server of a host that makes the cluster. Fit sets it.
	initServer netip.AddrPort
}

// Fit adds what the configuration does not say itself. Only the provider ID is always Slipway's.
func (b *Bootstrap) Fit(ctx context.Context, machine host.Reader, config string) (string, error) {
	files, err := machine.Read(ctx, kubeletConf)
	if err != nil {
		return "", err
	}
	return b.fit(config, files.Has(kubeletConf))
}

func ofKind(kinds ...string) func(*kyaml.RNode) bool {
	return func(document *kyaml.RNode) bool { return slices.Contains(kinds, document.GetKind()) }
}

func (b *Bootstrap) fit(config string, hasKubeconfig bool) (string, error) {
	documents, err := kio.FromBytes([]byte(config))
	index := slices.IndexFunc(documents, ofKind("InitConfiguration", "JoinConfiguration"))
	if err != nil || index < 0 || documents[index].GetApiVersion() != kubeadmFormat {
		return "", errors.New("it is no InitConfiguration or JoinConfiguration of " + kubeadmFormat)
	}
	own, n := &editor{document: documents[index]}, b.Cluster.Nodes[0]
	b.register(own, n)
	switch {
	case own.document.GetKind() == "InitConfiguration":
		own.fill(n.Address.String(), "localAPIEndpoint", "advertiseAddress")
		port, _ := strconv.ParseUint(own.value("localAPIEndpoint", "bindPort"), 10, 16) // kubeadm judges it
		b.initServer = netip.AddrPortFrom(n.Address, cmp.Or(uint16(port), spec.DefaultAPIPort))
		if !slices.ContainsFunc(documents, ofKind(proxyType.Kind)) {
			documents = append(documents, kyaml.MustParse(newDocument(proxySettings(b.Cluster)).yaml))
		}
	case own.document.Field("controlPlane") != nil:
		own.fill(n.Address.String(), "controlPlane", "localAPIEndpoint", "advertiseAddress")
	}
	// That phase refuses a node that is ready.
	if hasKubeconfig && !b.initServer.IsValid() {
		own.add([]string{"kubelet-start"}, "skipPhases")
	}
	if own.err != nil {
		return "", own.err
	}
	return kio.StringAll(documents)
}

func (b *Bootstrap) register(own *editor, n model.Node) {
	const section = "nodeRegistration"
	defaults := registration(b.Cluster, n)
	own.fill(defaults.Name, section, "name")
	// kubeadm leaves this out when it is the host's name, which DHCP may change.
	own.fill(own.value(section, "name"), section, "kubeletExtraArgs", "[name=hostname-override]", "value")
	own.fill(defaults.CRISocket, section, "criSocket")
	if b.Offline && own.value(section, "imagePullPolicy") != "Always" {
		own.set(defaults.ImagePullPolicy, section, "imagePullPolicy")
	}
	for _, flag := range defaults.KubeletExtraArgs {
		own.fill(flag.Value, section, "kubeletExtraArgs", "[name="+flag.Name+"]", "value")
	}
	own.set(b.ProviderID, section, "kubeletExtraArgs", "[name=provider-id]", "value")
	ignored := defaults.IgnorePreflightErrors
	if b.Again {
		ignored = append(ignored, b.leftovers(own)...)
	}
	own.add(ignored, section, "ignorePreflightErrors")
}

// leftovers are the checks that kubeadm's own earlier try makes fail.
func (b *Bootstrap) leftovers(own *editor) []string {
	api := cmp.Or(own.value("localAPIEndpoint", "bindPort"), own.value("controlPlane", "localAPIEndpoint", "bindPort"), strconv.Itoa(spec.DefaultAPIPort))
	names, paths := []string{"DirAvailable--var-lib-etcd", "Port-" + api}, []string{kubeletConf, caPath, "/etc/kubernetes/bootstrap-kubelet.conf"}
	for _, port := range (Distribution{}).Ports(b.Cluster.Cluster) {
		names = append(names, fmt.Sprint("Port-", port.Number))
	}
	for _, name := range controlPlaneComponents {
		paths = append(paths, staticPods+"/"+name+".yaml")
	}
	for _, path := range paths {
		names = append(names, "FileAvailable-"+strings.ReplaceAll(path, "/", "-"))
	}
	return names
}

// Assist works beside kubeadm until stop is called, so that a kube-vip with admin.conf does not hang the first host.
func (b *Bootstrap) Assist(ctx context.Context, machine *host.Host) (stop func()) {
	if !b.initServer.IsValid() {
		return func() {}
	}
	return grantAdminRights(ctx, machine, b.initServer)
}

// editor changes single fields of a document that is otherwise the user's. It keeps its first error.
type editor struct {
	document *kyaml.RNode
	err      error
}

func (e *editor) pipe(filters ...kyaml.Filter) *kyaml.RNode {
	found, err := e.document.Pipe(filters...)
	e.err = cmp.Or(e.err, err)
	return found
}

func (e *editor) value(path ...string) string { return kyaml.GetValue(e.pipe(kyaml.Lookup(path...))) }

func (e *editor) set(value string, path ...string) {
	last := len(path) - 1
	e.pipe(kyaml.LookupCreate(kyaml.MappingNode, path[:last]...), kyaml.SetField(path[last], kyaml.NewStringRNode(value)))
}

func (e *editor) fill(value string, path ...string) {
	if e.value(path...) == "" {
		e.set(value, path...)
	}
}

// add leaves a list alone that has "all", as kubeadm takes that only by itself.
func (e *editor) add(values []string, path ...string) {
	for _, value := range values {
		list := e.pipe(kyaml.LookupCreate(kyaml.SequenceNode, path...))
		if !slices.ContainsFunc(list.Content(), func(item *kyaml.Node) bool { return item.Value == value || item.Value == "all" }) {
			e.pipe(kyaml.Lookup(path...), kyaml.Append(kyaml.NewStringRNode(value).YNode()))
		}
	}
}
