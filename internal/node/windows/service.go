// Package windows holds the tasks that prepare a Windows machine. Its paths are written as on Linux, and are on drive C.
package windows

import (
	"fmt"
	"strings"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Where a node's programs and its runtime are.
const (
	Drive       = "C:"
	Bin         = "/k"
	RuntimePipe = "npipe:////./pipe/containerd-containerd"
	// Handler is containerd's name for process isolation.
	Handler = "runhcs-wcow-process"
)

// Definition is what the keeper runs as a service.
type Definition struct {
	Name    string
	Command []string
	// Variables are NAME=VALUE.
	Variables []string
	// Prepare is a command that runs first. Each line that it prints is a further argument.
	Prepare []string
	// Condition is a path without which the program is not started.
	Condition string
}

// DefinitionPath is the file from which the keeper reads a service's Definition.
func DefinitionPath(name string) string { return "/etc/slipway/services/" + name + ".conf" }

// Service has the definition among its files, so that a change to it shows in the plan and restarts the service.
func (d Definition) Service(files node.Files) node.Service {
	var text strings.Builder
	put := func(key string, values ...string) {
		for _, value := range values {
			fmt.Fprintf(&text, "%s=%s\n", key, value)
		}
	}
	if d.Condition != "" {
		put("condition", Drive+d.Condition)
	}
	put("variable", d.Variables...)
	put("prepare", d.Prepare...)
	put("command", d.Command...)
	return node.Service{Unit: d.Name, Condition: d.Condition, Files: append(files, node.Config(DefinitionPath(d.Name), text.String()))}
}

// CommandIn reads the Command of a definition's file.
func CommandIn(text string) (words []string) {
	for line := range strings.Lines(text) {
		if word, found := strings.CutPrefix(strings.TrimSpace(line), "command="); found {
			words = append(words, word)
		}
	}
	return words
}

// Programs are some of a component's, in Bin.
func Programs(n model.Node, picker *artifact.Picker, component spec.Component, names ...string) node.Files {
	return node.Programs(picker, component, n.Facts.Platform(), Bin, names...)
}

// Program is the path by which one in Bin is started.
func Program(name string) string { return Drive + Bin + "/" + name + ".exe" }
