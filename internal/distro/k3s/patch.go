package k3s

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// patch is the user's part of config.yaml. Its keys are k3s's flags, whose values Slipway only passes on.
type patch map[string]json.RawMessage

func patchOf(file *spec.Cluster) patch {
	var given patch
	_ = yaml.Unmarshal([]byte(file.Kubernetes.Patches.K3s), &given) // the file's check has found it a mapping
	keys := patch{}
	for key, value := range given {
		keys[strings.ToLower(strings.Trim(key, " +-"))] = value
	}
	return keys
}

// has goes by k3s's own reading, in which a list may also be one value with commas.
func (p patch) has(key, value string) bool {
	return slices.Contains(strings.FieldsFunc(string(p[key]), func(r rune) bool { return strings.ContainsRune(`[]", `, r) }), value)
}

var (
	// ownKeys follow from the file, or would take from Slipway what it needs to run the cluster.
	ownKeys = strings.Fields(`token token-file agent-token agent-token-file server cluster-init cluster-reset cluster-reset-restore-path config data-dir datastore-endpoint
		node-name with-node-id node-ip cluster-cidr service-cidr https-listen-port flannel-backend secrets-encryption write-kubeconfig write-kubeconfig-mode write-kubeconfig-group
		private-registry container-runtime-endpoint docker rootless disable-agent disable-apiserver disable-etcd`)
	// agentKeys are the others that 'k3s agent' takes. It does not start with one that only a server knows.
	agentKeys = strings.Fields(`debug v vmodule log alsologtostderr node-label node-taint image-credential-provider-bin-dir image-credential-provider-config selinux lb-server-port
		protect-kernel-defaults default-runtime image-service-endpoint pause-image snapshotter disable-default-registry-endpoint nonroot-devices bind-address node-external-ip
		node-internal-dns node-external-dns resolv-conf flannel-iface flannel-conf flannel-cni-conf kubelet-arg kube-proxy-arg enable-pprof prefer-bundled-bin vpn-auth vpn-auth-file
		disable-apiserver-lb`)
	// listKeys are the lists that Slipway writes too. With a plus, k3s adds to them.
	listKeys = []string{"tls-san", "disable", "kube-proxy-arg", "node-taint"}
)

// dropIn is the file for a role, or empty.
func (p patch) dropIn(role spec.Role) string {
	kept := patch{}
	for key, value := range p {
		if role != spec.RoleControlPlane && !slices.Contains(agentKeys, key) {
			continue
		}
		if slices.Contains(listKeys, key) {
			key += "+"
		}
		kept[key] = value
	}
	if len(kept) == 0 {
		return ""
	}
	return textOf(kept)
}

// Refuses implements distro.Distribution.
func (Distribution) Refuses(file *spec.Cluster) []distro.Fixed {
	var refusals distro.Drift
	patches := file.Kubernetes.Patches
	refusals.Fix(patches.Kubeadm != "", "kubernetes.patches.kubeadm", "The distribution is k3s, so a patch for kubeadm would have no effect.")
	refusals.Fix(patches.KubeProxy != "", "kubernetes.patches.kubeProxy", "k3s gives kube-proxy only flags, from kube-proxy-arg in kubernetes.patches.k3s.")
	for _, key := range slices.Sorted(maps.Keys(patchOf(file))) {
		refusals.Fix(slices.Contains(ownKeys, key), "kubernetes.patches.k3s", "Slipway sets %s itself, or needs k3s's default for it.", key)
	}
	return refusals.Fixed
}
