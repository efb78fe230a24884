//go:build e2e && linux

package main

import (
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// These are the flags of k3s that this can honour, from k3s-io/k3s pkg/cli/cmds. A plus marks those that repeat.
var (
	agentFlags  = strings.Fields("token server node-name node-ip+ node-taint+ flannel-iface flannel-conf kubelet-arg+ kube-proxy-arg+")
	serverFlags = append(strings.Fields(`agent-token cluster-init cluster-reset cluster-reset-restore-path etcd-s3 https-listen-port tls-san+ `+
		`cluster-cidr+ service-cidr+
		flannel-backend disable-network-policy disable+ secrets-encryption write-kubeconfig-mode kube-apiserver-arg+`), agentFlags...)
	choices = map[string][]string{
		"flannel-backend": {"none", "vxlan", "host-gw", "wireguard-native"},
		"disable":         {"coredns", "servicelb", "traefik", "local-storage", "metrics-server", "runtimes", "gateway-api-crd"},
		"cluster-init":    {"true", "false"}, "disable-network-policy": {"true", "false"}, "secrets-encryption": {"true", "false"},
	}
)

type config struct {
	role   string
	values map[string][]string
}

func configure(role string, args []string) config {
	c := config{role, map[string][]string{}}
	dropIns, _ := filepath.Glob("/etc/rancher/k3s/config.yaml.d/*.yaml") // the pattern is well formed
	for _, path := range append([]string{"/etc/rancher/k3s/config.yaml"}, dropIns...) {
		var keys map[string]yaml.Node
		if err := yaml.Unmarshal([]byte(read(path)), &keys); err != nil {
			refuse("%s: %v", path, err)
		}
		for key, node := range keys {
			values := []string{node.Value}
			if node.Kind != yaml.ScalarNode && node.Decode(&values) != nil {
				refuse("%s in %s is neither a value nor a list", key, path)
			}
			name, adds := strings.CutSuffix(key, "+")
			c.set(name, adds, values...)
		}
	}
	for _, arg := range args {
		name, value, hasValue := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
		if !hasValue {
			value = "true"
		}
		c.set(name, slices.Contains(serverFlags, name+"+"), value)
	}
	var registries struct {
		Mirrors map[string]struct{ Endpoint []string }
		Configs map[string]struct {
			Auth struct{ Username, Password string }
			TLS  struct {
				CA string `yaml:"ca_file"`
			}
		}
	}
	strict := yaml.NewDecoder(strings.NewReader(read("/etc/rancher/k3s/registries.yaml") + "\n---\n"))
	if strict.KnownFields(true); strict.Decode(&registries) != nil {
		refuse("registries.yaml has not k3s's form")
	}
	for _, mirror := range registries.Mirrors {
		for _, endpoint := range mirror.Endpoint {
			// k3s adds /v2 only to an empty path: normalizeEndpointAddress in pkg/agent/containerd.
			if parsed, err := url.Parse(endpoint); err != nil || len(parsed.Path) > 1 && !strings.Contains(parsed.Path+"/", "/v2/") {
				refuse("containerd would ask %s for images without /v2", endpoint)
			}
		}
	}
	return c
}

func (c config) set(name string, adds bool, values ...string) {
	known := map[string][]string{"server": serverFlags, "agent": agentFlags}[c.role]
	if !slices.Contains(known, name+"+") && (!slices.Contains(known, name) || adds || len(values) != 1) {
		refuse("k3s %s has no flag %s that takes %d values", c.role, name, len(values))
	}
	for _, value := range values {
		if choices[name] != nil && !slices.Contains(choices[name], value) {
			refuse("%s cannot be %q", name, value)
		}
	}
	if !adds {
		c.values[name] = nil
	}
	c.values[name] = append(c.values[name], values...)
}

func (c config) get(name string) string {
	defaults := map[string]string{"https-listen-port": "6443", "cluster-cidr": "10.42.0.0/16", "service-cidr": "10.43.0.0/16", "flannel-backend": "vxlan"}
	if len(c.values[name]) == 0 {
		return defaults[name]
	}
	return strings.Join(c.values[name], ",")
}

// passed are the flags that the user gives one of Kubernetes' programs.
func (c config) passed(name string) (flags []string) {
	for _, value := range c.values[name] {
		flags = append(flags, "--"+value)
	}
	return flags
}

// critical is what all servers must have alike.
func (c config) critical() string {
	return fmt.Sprint(c.get("cluster-cidr"), c.get("service-cidr"), c.get("flannel-backend"), c.get("disable-network-policy") == "true",
		c.get("secrets-encryption") == "true",
		slices.Contains(c.values["disable"], "servicelb"))
}

// annotation is the list that k3s puts on its Node.
func (c config) annotation() []string {
	args := []string{c.role}
	for _, name := range slices.Sorted(maps.Keys(c.values)) {
		for _, value := range c.values[name] {
			if strings.HasSuffix(name, "token") {
				value = "********"
			}
			args = append(args, "--"+name, value)
		}
	}
	return args
}
