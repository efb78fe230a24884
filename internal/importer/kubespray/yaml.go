package kubespray

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// parseYAML gives the top of a file, which is a mapping or null.
func parseYAML(source, text string) (*yaml.Node, error) {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		return nil, mistake("%s is not valid YAML: %s.", source, strings.TrimPrefix(err.Error(), "yaml: "))
	} else if !spec.FitsExpanded(&root, spec.MaxFileSize) {
		return nil, mistake("%s is past the limit of 4 MiB once its aliases are written out.", source)
	} else if excess := new(spec.Limits).Check(&root); excess != nil {
		return nil, mistake("%s:%d: %s", source, excess.Line, excess.Message)
	} else if len(root.Content) == 0 {
		return scalar(""), nil
	}
	if top := root.Content[0]; top.Kind == yaml.MappingNode || top.Tag == "!!null" {
		return top, nil
	}
	return nil, mistake("%s has no [sections] and no YAML mapping, so it holds no groups or variables.", source)
}

type pair struct {
	key   string
	value *yaml.Node
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// pairs are a mapping's, with what '<<' merges in first. Anything else has none.
func pairs(node *yaml.Node) (all []pair) {
	if node = unalias(node); node.Kind != yaml.MappingNode {
		return nil
	}
	for entry := range slices.Chunk(node.Content, 2) {
		switch value := unalias(entry[1]); {
		case entry[0].Tag != "!!merge":
			all = append(all, pair{strings.TrimSpace(entry[0].Value), value})
		case value.Kind == yaml.SequenceNode:
			for _, merged := range value.Content {
				all = append(pairs(merged), all...)
			}
		default:
			all = append(pairs(value), all...)
		}
	}
	return all
}

func (v *inventory) declareAll(source string, mapping *yaml.Node) (variables []*variable) {
	for _, entry := range pairs(mapping) {
		variables = append(variables, v.declare(entry.key, source, entry.value))
	}
	return variables
}

// readGroups takes a mapping of groups. parent is nil at the top.
func (v *inventory) readGroups(source string, groups *yaml.Node, parent *entity) error {
	for _, entry := range pairs(groups) {
		group := v.group(entry.key)
		if parent != nil {
			group.parents[parent] = true
		}
		for _, part := range pairs(entry.value) {
			if err := v.readPart(source, group, part); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *inventory) readPart(source string, group *entity, part pair) error {
	members := part.value
	// Ansible takes one name for a mapping with that key.
	if members.Kind == yaml.ScalarNode && members.Tag != "!!null" {
		members = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{part.value, scalar("")}}
	}
	switch key := strings.ToLower(part.key); {
	case members.Kind == yaml.SequenceNode || !slices.Contains([]string{"vars", "children", "hosts"}, key):
		return mistake("%s:%d: a group holds only the mappings hosts, children and vars, and %s has something else under %s.",
			source, part.value.Line, group.name, part.key)
	case key == "vars":
		group.inline = append(group.inline, v.declareAll(source, part.value)...)
		return nil
	case key == "children":
		return v.readGroups(source, members, group)
	}
	for _, host := range pairs(members) {
		if err := v.list(host.key, group, fmt.Sprintf("%s:%d", source, host.value.Line), v.declareAll(source, host.value)); err != nil {
			return err
		}
	}
	return nil
}
