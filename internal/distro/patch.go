package distro

import (
	"fmt"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// Patched is a document with the file's patch merged over it.
func Patched[Document any](document Document, patch spec.Patch) (string, error) {
	text, err := yaml.Marshal(document)
	if err != nil || patch == "" {
		return string(text), err
	}
	return Merged(string(text), patch)
}

// Merged is Patched for a document that is text already.
func Merged(document string, patch spec.Patch) (string, error) {
	whole, err := merge2.MergeStrings(string(patch), document, true, kyaml.MergeOptions{ListIncreaseDirection: kyaml.MergeOptionsListAppend})
	if err != nil {
		return "", fmt.Errorf("merge kubernetes.patches: %w; give each field the shape that it has in upstream's configuration", err)
	}
	// Through JSON, so that comments, order and style in the file are no change to the cluster.
	text, err := yaml.YAMLToJSON([]byte(whole))
	if err == nil {
		text, err = yaml.JSONToYAML(text)
	}
	return string(text), err
}
