package operation

import (
	"fmt"

	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Graph is what a workflow gives: the work, and what its reader should know.
type Graph struct {
	Phase
	// Now is the state on which it builds, and Want what it brings about.
	Now  state.Cluster
	Want desired.Cluster

	// Findings are those that did not stop it, and Notes are sentences.
	Findings rules.Findings
	Notes    []string
	// Abandons are the volumes that no node could reach afterwards. Their files are never deleted.
	Abandons []state.Volume
	// WithoutAPI is true when it would wipe hosts without having seen their pods and volumes.
	WithoutAPI bool
}

// Note adds a sentence.
func (g *Graph) Note(format string, args ...any) {
	g.Notes = append(g.Notes, fmt.Sprintf(format, args...))
}

// HostTask is what the operation runs on its host, for a look at its files and artifacts. It is nil for other work.
func (op *Operation) HostTask() node.Task {
	switch task := op.Task.(type) {
	case HostTask:
		return task.Task
	case ClusterTask:
		return task.Task(nil)
	case Reconnecting:
		return task.Task
	case WindowsDaemon:
		return task.Daemon
	case ReplaceVIP:
		return task.Files
	}
	return nil
}
