package k3s

import (
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/spec"
)

type registries struct {
	Mirrors map[string]mirror `json:"mirrors,omitempty"`
	Configs map[string]access `json:"configs,omitempty"`
}

type mirror struct {
	Endpoints []string `json:"endpoint"`
}

type access struct {
	Auth struct {
		Username string `json:"username"`
		Password string `json:"password"`
	} `json:"auth,omitzero"`
	TLS struct {
		CA string `json:"ca_file"`
	} `json:"tls,omitzero"`
}

func authorityPath(registry spec.Registry) string { return node.Mirrors + registry.Name + "/ca.crt" }

// registriesOf is the text of registries.yaml.
func registriesOf(file *spec.Cluster) string {
	all := registries{map[string]mirror{}, map[string]access{}}
	for _, registry := range file.Registries {
		if len(registry.Mirrors) > 0 {
			all.Mirrors[registry.Name] = mirror{registry.Mirrors}
		}
		var config access
		if config.Auth.Username, config.Auth.Password = registry.Username, registry.Password(); registry.CA.Path != "" {
			config.TLS.CA = authorityPath(registry)
		}
		if config != (access{}) {
			all.Configs[registry.Server()] = config
		}
	}
	return textOf(all)
}

func authoritiesOf(file *spec.Cluster) (files node.Files) {
	for _, registry := range file.Registries {
		if registry.CA.Path != "" {
			files = append(files, node.Config(authorityPath(registry), registry.CA.Content))
		}
	}
	return files
}
