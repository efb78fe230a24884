package k3s

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const noEtcd = "k3s keeps this cluster in no etcd of its own, so Slipway can neither back it up, upgrade it nor add servers. " +
	"To move one from SQLite to etcd, add 'cluster-init: true' to " +
	configFolder + "/config.yaml, and restart k3s."

// flags are a server's values for each of k3s's flags, from its command line and its files alike.
type flags map[string][]string

// flagsIn reads the list that k3s puts on its Node, in which each value is an item of its own.
func flagsIn(args []string) flags {
	found := flags{}
	for i, arg := range args {
		if name, isFlag := strings.CutPrefix(arg, "--"); isFlag && (i+1 == len(args) || strings.HasPrefix(args[i+1], "--")) {
			found[name] = append(found[name], "true")
		} else if isFlag {
			found[name] = append(found[name], args[i+1])
		}
	}
	return found
}

func (f flags) last(name, usual string) string {
	return append([]string{usual}, f[name]...)[len(f[name])]
}

func (f flags) list(name string) []string {
	return items(f[name])
}

// sharedFlags are those that k3s wants alike on all servers, besides the ones in serverConfig.
var sharedFlags = strings.Fields(`cluster-dns cluster-domain disable-cloud-controller disable-helm-controller disable-kube-proxy ` +
	`egress-selector-mode embedded-registry
	flannel-external-ip flannel-ipv6-masq secrets-encryption-provider supervisor-metrics`)

func (f flags) settings() settings {
	s := settings{Adopted: true, ProxyMode: spec.ProxyIPTables, Server: serverConfig{
		Names: f.list("tls-san"), Disable: f.list("disable"), Flannel: f.last("flannel-backend", "vxlan"),
		PodCIDR:         cmp.Or(strings.Join(f.list("cluster-cidr"), ","), "10.42.0.0/16"),
		ServiceCIDR:     cmp.Or(strings.Join(f.list("service-cidr"), ","), "10.43.0.0/16"),
		NoNetworkPolicy: f.last("disable-network-policy", "") == "true", EncryptSecrets: f.last("secrets-encryption", "") == "true",
	}}
	s.Server.Port, _ = strconv.Atoi(f.last("https-listen-port", "6443")) // k3s has started with it
	// A value that starts with dashes has become a flag of its own in the list.
	for _, arg := range append(f["kube-proxy-arg"], "proxy-mode="+f.last("proxy-mode", "")) {
		if mode, found := strings.CutPrefix(arg, "proxy-mode="); found && mode != "" {
			s.ProxyMode = spec.ProxyMode(mode)
		}
	}
	for _, name := range sharedFlags {
		if values := f.list(name); len(values) > 0 {
			s.Shared += fmt.Sprintf("%s: %q\n", name, strings.Join(values, ","))
		}
	}
	return s
}

// Adopt implements distro.Distribution.
func (Distribution) Adopt(ctx context.Context, api *kube.Reader) (string, error) {
	nodes, err := api.Nodes(ctx)
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		var args []string
		if json.Unmarshal([]byte(nodes[name].Annotations["k3s.io/node-args"]), &args) == nil && len(args) > 0 && args[0] == "server" {
			found := flagsIn(args).settings()
			found.NoEtcd = nodes[name].Labels["node-role.kubernetes.io/etcd"] != "true"
			return found.String(), nil
		}
	}
	return "", cmp.Or(err, errors.New("no Node has the annotation k3s.io/node-args of a server; Slipway adopts only a k3s whose servers are nodes too"))
}

// Outline implements distro.Distribution.
func (Distribution) Outline(text string) distro.Outline {
	s := settingsIn(text)
	outline := distro.Outline{
		Name: "k3s", Endpoint: s.Endpoint, ProxyMode: s.ProxyMode,
		PodCIDR: facts.FirstIPv4(s.Server.PodCIDR), ServiceCIDR: facts.FirstIPv4(s.Server.ServiceCIDR),
		Adopted: s.Adopted, UserManaged: s.Adopted, OutsideEtcd: s.NoEtcd, NoEtcd: s.NoEtcd,
	}
	for name, part := range map[string]spec.Part{
		serviceLB: spec.PartLoadBalancer, traefik: spec.PartIngress,
		metricsServer: spec.Part(spec.AddonMetricsServer), localStorage: spec.Part(spec.AddonLocalPath),
		gatewayAPI: spec.Part(spec.ComponentGatewayAPI),
	} {
		if !slices.Contains(s.Server.Disable, name) {
			outline.Runs = append(outline.Runs, part)
		}
	}
	if s.Server.Flannel != "none" {
		outline.Runs, outline.Notes = append(outline.Runs, spec.PartCNI), []string{"k3s runs the pod network itself, also on the hosts that you add."}
	}
	if s.NoEtcd {
		outline.Notes = append(outline.Notes, noEtcd)
	}
	return outline
}
