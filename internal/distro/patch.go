package distro

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	"sigs.k8s.io/kustomize/kyaml/yaml/walk"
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
	whole, err := merge(document, patch)
	if err != nil {
		return "", fmt.Errorf("merge kubernetes.patches: %w; give each field the shape that it has in upstream's configuration", err)
	}
	// Through JSON, so that comments, order and style in the file are no change to the cluster.
	text, err := yaml.YAMLToJSON([]byte(whole))
	if err == nil {
		text, err = yaml.JSONToYAML(bytes.ReplaceAll(text, []byte(`["`+emptyMark+`"]`), []byte("[]")))
	}
	return string(text), err
}

func merge(document string, patch spec.Patch) (string, error) {
	below, documentErr := kyaml.Parse(document)
	above, patchErr := kyaml.Parse(string(patch))
	if err := errors.Join(documentErr, patchErr); err != nil {
		return "", err
	}
	markEmptyLists(below, above)
	markEmptyLists(above, below)
	whole, err := walk.Walker{
		Sources: []*kyaml.RNode{below, above}, Visitor: merge2.Merger{}, InferAssociativeLists: true,
		MergeOptions: kyaml.MergeOptions{ListIncreaseDirection: kyaml.MergeOptionsListAppend},
	}.Walk()
	if err != nil {
		return "", err
	}
	return whole.String()
}

const emptyMark = "slipway/empty-list"

// markEmptyLists gives each an item, unless it meets a list of named items. kyaml takes an empty list for one of those, and fails to find the names.
func markEmptyLists(own, other *kyaml.RNode) {
	switch own.YNode().Kind {
	case kyaml.MappingNode:
		for field := range slices.Chunk(own.Content(), 2) {
			theirs, _ := other.Pipe(kyaml.Get(field[0].Value)) // the merge reports another shape
			markEmptyLists(kyaml.NewRNode(field[1]), theirs)
		}
	case kyaml.SequenceNode:
		if len(own.Content()) == 0 && (other == nil || len(other.Content()) == 0 || !other.IsAssociative()) {
			own.YNode().Content = []*kyaml.Node{kyaml.NewStringRNode(emptyMark).YNode()}
		}
	default:
	}
}
