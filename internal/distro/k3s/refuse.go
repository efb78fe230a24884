package k3s

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Refuses implements distro.Distribution.
func (Distribution) Refuses(file *spec.Cluster) []distro.Fixed {
	var refusals distro.Drift
	patches := file.Kubernetes.Patches
	refusals.Fix(patches.Kubeadm != "", "kubernetes.patches.kubeadm", "The distribution is k3s, so a patch for kubeadm would have no effect.")
	refusals.Fix(patches.KubeProxy != "", "kubernetes.patches.kubeProxy", "k3s gives kube-proxy only flags, from kube-proxy-arg in kubernetes.patches.k3s.")
	written, seen := patchAsWritten(file), map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(written)) {
		name := flagName(key)
		values, plain := valuesIn(written[key])
		kind := cmp.Or(agentFlags.kindOf(name), serverFlags.kindOf(name))
		var reason string
		switch {
		case slices.Contains(ownKeys, name):
			reason = fmt.Sprintf("Slipway sets %s itself, or needs k3s's default for it.", name)
		case kind == "":
			reason = fmt.Sprintf("k3s has no setting %.60q, and would skip it.", key)
		case seen[name]:
			reason = fmt.Sprintf("The patch has %s twice.", name)
		case !plain || !kind.takes(values):
			reason = fmt.Sprintf("k3s takes %s for %s.", kind, name)
		default:
			reason = cmp.Or(badChoice(file, name, values), contradiction(file, name, values), badArgument(file, name, values))
		}
		seen[name] = true
		refusals.Fix(reason != "", "kubernetes.patches.k3s."+key, "%s", reason)
	}
	return refusals.Fixed
}

var choices = map[string][]string{
	"disable":                     {"ccm", "coredns", gatewayAPI, localStorage, metricsServer, "rolebindings", "runtimes", serviceLB, traefik},
	"egress-selector-mode":        {"agent", "cluster", "pod", "disabled"},
	"secrets-encryption-provider": {"aescbc", "secretbox"},
}

func badChoice(file *spec.Cluster, name string, values []string) string {
	for _, value := range items(values) {
		// k3s can also disable a manifest of the user's, and an adopted cluster may have any.
		own := name == "disable" && (file.Adopt || hasManifest(file, value))
		if known := choices[name]; known != nil && !slices.Contains(known, value) && !own {
			return fmt.Sprintf("k3s has no %.60q for %s, only %s.", value, name, strings.Join(known, ", "))
		}
	}
	return ""
}

func hasManifest(file *spec.Cluster, name string) bool {
	for _, h := range file.Hosts {
		for _, entry := range file.SystemOf(h).Files {
			if rest, found := strings.CutPrefix(entry.Path, serverFolder+"/manifests/"+name); found && strings.IndexAny(rest, "./") == 0 {
				return true
			}
		}
	}
	return false
}

// contradiction is empty unless a setting undoes what the file says elsewhere.
func contradiction(file *spec.Cluster, name string, values []string) string {
	network := file.Network
	switch name {
	case "flannel-iface", "flannel-conf", "flannel-cni-conf", "flannel-ipv6-masq", "flannel-external-ip":
		if network.CNI != spec.CNIFlannel && !file.Adopt {
			return fmt.Sprintf("network.cni is %s, so k3s runs no flannel and %s would have no effect.", network.CNI, name)
		}
		if name == "flannel-conf" && !isUsualFlannel(network.Flannel) {
			return "flannel-conf would replace the settings of network.flannel."
		}
	case "disable-network-policy":
		if network.CNI != spec.CNIFlannel && !file.Adopt && !isOn(values[0]) {
			return fmt.Sprintf("network.cni is %s, so k3s's controller for network policies must stay off.", network.CNI)
		}
	case "advertise-address":
		if len(file.ControlPlanes()) > 1 {
			return "Every server gets the patch, so all would advertise one address. Each advertises its own from hosts."
		}
	case "cluster-dns":
		for _, value := range items(values) {
			address, _ := netip.ParseAddr(value) // what is no address is in no range
			if !network.ServiceCIDR.Contains(address) && !patchOf(file).disables("coredns") {
				return fmt.Sprintf("cluster-dns is the address of CoreDNS's Service, and %.60q is not in the service range %s.", value, network.ServiceCIDR)
			}
		}
	}
	return ""
}

// argument is a flag that k3s passes on to a component, and that the user's value would override.
type argument struct {
	key, flag string
	// field is where the file sets it, and value is what it says there. Both are empty for one that must keep k3s's value.
	field, value string
}

func fixedArguments(file *spec.Cluster) []argument {
	pods, services := file.Network.PodCIDR.String(), file.Network.ServiceCIDR.String()
	fixed := []argument{
		{"kube-proxy-arg", "proxy-mode", "network.proxyMode", string(file.Network.ProxyMode)},
		{"kube-proxy-arg", "cluster-cidr", "network.podCIDR", pods},
		{"kube-apiserver-arg", "service-cluster-ip-range", "network.serviceCIDR", services},
	}
	for _, key := range []string{"kube-controller-manager-arg", "kube-controller-arg"} {
		fixed = append(fixed, argument{key, "cluster-cidr", "network.podCIDR", pods},
			argument{key, "service-cluster-ip-range", "network.serviceCIDR", services})
	}
	for key, flags := range map[string]string{
		"kubelet-arg":        "hostname-override node-ip pod-manifest-path container-runtime-endpoint",
		"kube-proxy-arg":     "hostname-override",
		"kube-apiserver-arg": "secure-port etcd-servers",
		"etcd-arg":           "name data-dir initial-cluster initial-advertise-peer-urls listen-peer-urls force-new-cluster",
	} {
		for flag := range strings.FieldsSeq(flags) {
			fixed = append(fixed, argument{key: key, flag: flag})
		}
	}
	return fixed
}

func badArgument(file *spec.Cluster, name string, values []string) string {
	for _, given := range values {
		flag, value, _ := strings.Cut(strings.TrimLeft(given, "-"), "=")
		for _, fixed := range fixedArguments(file) {
			switch {
			case fixed.key != name || fixed.flag != flag:
			case fixed.field == "":
				return fmt.Sprintf("Slipway needs k3s's own value for %s in %s.", flag, name)
			case fixed.value != value:
				return fmt.Sprintf("%s has %s=%.60s, and %s is %s.", name, flag, value, fixed.field, fixed.value)
			}
		}
	}
	return ""
}
