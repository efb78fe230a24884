package node

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"

	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Mirrors is containerd's folder of registries.
const Mirrors = "/etc/containerd/certs.d/"

// RegistryFiles are those of all the file's registries.
func RegistryFiles(cluster *model.Cluster, n model.Node) (files Files) {
	drive, folderOf := "", func(name string) string { return Mirrors + name }
	if n.IsWindows() {
		drive, folderOf = "C:", func(name string) string { return Mirrors + strings.ReplaceAll(name, ":", "") }
	}
	for _, registry := range cluster.Registries {
		files = append(files, registryFiles(cluster, registry, drive, folderOf)...)
	}
	return files
}

// registryFiles tell containerd of one registry's mirrors and CA. A mirror's CA and login are those of the entry with its own name.
func registryFiles(cluster *model.Cluster, registry spec.Registry, drive string, folderOf func(string) string) (files Files) {
	var hosts strings.Builder
	trust := func(name string) {
		for _, entry := range cluster.Registries {
			if entry.Name == name && entry.CA.Path != "" {
				fmt.Fprintf(&hosts, "ca = %q\n", drive+folderOf(name)+"/ca.crt")
			}
		}
	}
	trust(registry.Name)
	for _, mirror := range registry.Mirrors {
		parsed, _ := url.Parse(mirror) // the file has been checked
		fmt.Fprintf(&hosts, "[host.%q]\ncapabilities = [\"pull\", \"resolve\"]\n", mirror)
		// Else containerd adds /v2 after a prefix of repositories.
		if strings.Contains(strings.TrimSuffix(parsed.Path, "/"), "/v2/") {
			hosts.WriteString("override_path = true\n")
		}
		trust(strings.ToLower(parsed.Host))
	}
	if registry.CA.Path != "" {
		files = append(files, Config(folderOf(registry.Name)+"/ca.crt", registry.CA.Content))
	}
	return append(files, Config(folderOf(registry.Name)+"/hosts.toml", hosts.String()))
}

// WithLogins adds the registries' logins to containerd's configuration, which hosts.toml has no place for.
func WithLogins(cluster *model.Cluster, config File) File {
	for _, registry := range cluster.Registries {
		if registry.Username == "" {
			continue
		}
		config.Mode, config.Secret = 0o600, true
		config.Text += fmt.Sprintf("\n[plugins.'io.containerd.cri.v1.images'.registry.configs.%q.auth]\nauth = %q\n", registry.Server(),
			base64.StdEncoding.EncodeToString([]byte(registry.Username+":"+registry.Password())))
	}
	return config
}
