package cluster

import (
	"errors"
	"path"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/catalog"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Render gives the text files of a first apply, as hosts/NAME/PATH and addons/NAME.yaml. It needs no host, and source may be nil.
// They come from the very graph that apply would run.
func Render(file *spec.File, source *artifact.Source) (files node.Files, err error) {
	if err := rules.Refuse(parts.Unsupported(file)...); err != nil {
		return nil, err
	}
	graph, err := graphToRender(file, source)
	if err != nil {
		return nil, err
	}
	for _, op := range graph.Operations() {
		if renderer, ok := op.HostTask().(node.Renderer); ok {
			rendered, renderErr := renderer.Render()
			for _, entry := range rendered {
				if entry.Path = path.Join("hosts", op.Host.Name, entry.Path); entry.Secret {
					entry.Text = "# This file holds a secret, and is left out.\n"
				}
				files = append(files, entry)
			}
			err = errors.Join(err, renderErr)
		}
	}
	for _, part := range graph.Want.AllAddons() {
		if len(part.Settings) > 0 {
			text, renderErr := settingsOf(part)
			files, err = append(files, node.File{Path: "addons/" + part.Name + ".yaml", Mode: 0o644, Text: text}), errors.Join(err, renderErr)
		}
	}
	return files, err
}

func graphToRender(file *spec.File, source *artifact.Source) (operation.Graph, error) {
	version := file.Kubernetes.Version
	versions := versionsOf(file, version)
	if source != nil {
		release, err := source.Component(releaseOf(file), versions[releaseOf(file)])
		if version = release.Version; err != nil {
			return operation.Graph{}, err
		}
	} else if known, err := catalog.PatchOf(releaseOf(file), version); err == nil {
		version = known
	}
	build, err := firstApply(file, version)
	if err != nil {
		return operation.Graph{}, err
	}
	return build.from(source, versions)
}

func settingsOf(part addon.Addon) (string, error) {
	var documents []string
	for _, item := range part.Settings {
		text, err := yaml.Marshal(item.Object)
		if err != nil {
			return "", err
		}
		documents = append(documents, string(text))
	}
	return strings.Join(documents, "---\n"), nil
}
