package k3s

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/opencontainers/go-digest"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// patch is the user's part of config.yaml. Its keys are k3s's flags, whose values Slipway only passes on.
type patch map[string]json.RawMessage

func patchAsWritten(file *spec.Cluster) (written patch) {
	_ = yaml.Unmarshal([]byte(file.Kubernetes.Patches.K3s), &written) // the file's check has found it a mapping
	return written
}

func flagName(key string) string { return strings.ToLower(strings.Trim(key, " +-")) }

func patchOf(file *spec.Cluster) patch {
	keys := patch{}
	for key, value := range patchAsWritten(file) {
		keys[flagName(key)] = value
	}
	return keys
}

// valuesIn gives a value, or those of a list, as k3s puts them on its command line. plain is false for anything else.
func valuesIn(raw json.RawMessage) (values []string, plain bool) {
	var list []json.RawMessage
	if json.Unmarshal(raw, &list) != nil || list == nil {
		list = []json.RawMessage{raw}
	}
	for _, item := range list {
		var text string
		// Of JSON's values, only null starts with an n.
		if len(item) == 0 || strings.ContainsRune("[{n", rune(item[0])) {
			return nil, false
		} else if json.Unmarshal(item, &text) != nil {
			text = string(item)
		}
		values = append(values, text)
	}
	return values, true
}

// items goes by k3s's own reading, in which a list may also be one value with commas.
func items(values []string) []string {
	return strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' || r == ' ' })
}

func isOn(value string) bool {
	on, _ := strconv.ParseBool(value) // the patch's check refuses what is neither
	return on
}

func (p patch) disables(part string) bool {
	values, _ := valuesIn(p["disable"])
	return slices.Contains(items(values), part)
}

func (p patch) isOn(key string) bool {
	values, _ := valuesIn(p[key])
	return slices.ContainsFunc(values, isOn)
}

var (
	// ownKeys follow from the file, or would take from Slipway what it needs to run the cluster.
	ownKeys = strings.Fields(`token token-file agent-token agent-token-file server cluster-init cluster-reset cluster-reset-restore-path config ` +
		`data-dir datastore-endpoint
		node-name with-node-id node-ip cluster-cidr service-cidr https-listen-port flannel-backend secrets-encryption write-kubeconfig ` +
		`write-kubeconfig-mode write-kubeconfig-group
		private-registry container-runtime-endpoint docker rootless disable-agent disable-apiserver disable-etcd supervisor-port apiserver-port kine-tls`)
	// listKeys are the lists that Slipway writes too. With a plus, k3s adds to them.
	listKeys = []string{"tls-san", "disable", "kube-proxy-arg", "node-taint"}
)

// dropIn is the file for a role, or empty. An agent gets only the flags that it knows.
func (p patch) dropIn(role spec.Role) string {
	kept := patch{}
	for key, value := range p {
		if !role.Roles().Has(spec.RunsControlPlane) && agentFlags.kindOf(key) == "" {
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

// withFileDigests makes a drop-in change with the user's files that k3s reads only when it starts, so that it restarts for them.
func withFileDigests(dropIn string, system spec.System) string {
	words := strings.FieldsFunc(dropIn, func(r rune) bool { return strings.ContainsRune("=,'\" \n", r) })
	for _, file := range system.Files {
		if slices.Contains(words, file.Path) || strings.HasPrefix(file.Path, configFolder+"/config.yaml.d/") {
			dropIn += fmt.Sprintf("# %q has the digest %s.\n", file.Path, digest.FromString(string(file.Content)+file.From.Content))
		}
	}
	return dropIn
}
