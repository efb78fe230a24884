// Package operation is the language of workflows: pieces of work, what each does to the cluster, and their order.
package operation

import (
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Operation is one piece of work. One that only waits has no Task.
type Operation struct {
	// Host is nil for work on the cluster as a whole.
	Host  *state.Host
	Title string
	Task  Task
	// Until is waited for after the Task, whether or not that changed anything. It may be nil.
	Until   Condition
	Effects Effects
	// Trigger, if set, leaves the operation out unless another on its host has such a change.
	Trigger Trigger
	// Independent is true when no earlier operation changes what is pending, so that one look is enough.
	Independent bool
	// KubeletVersion, if set, is what the node must report to pass the health gate.
	KubeletVersion spec.Version
}

// Effects are what an operation does to a running cluster. The engine guards it by them.
type Effects uint

// The effects.
const (
	// StopsEtcd has the engine make sure of the quorum.
	StopsEtcd Effects = 1 << iota
	// StopsAPIServer has it make sure of another API server, and hand the VIP over.
	StopsAPIServer
	// RestartsKubelet and RestartsRuntime have it hold the run until the node is healthy, as the two above do.
	RestartsKubelet
	RestartsRuntime
	// StopsPods has it drain the node, and StopsPodsOnUpgrade does so when a program gives way to another release.
	StopsPods
	StopsPodsOnUpgrade
	// JoinsEtcd and LeavesEtcd have it make sure that etcd can take the change of members.
	JoinsEtcd
	LeavesEtcd
	// StartsEtcd says that the host becomes the only member of a new etcd.
	StartsEtcd
	// Erases has it ask for consent, as data is deleted or a host leaves the cluster.
	Erases
	// Permanent says that the host does not come back, so nothing waits for it.
	Permanent
	// EndsCluster says that the run stops the whole control plane on purpose, so there is no quorum to keep.
	EndsCluster
	// ReleasesVIP says that the host gives the VIP up for good, and RestartsVIP that its pod for that starts anew.
	ReleasesVIP
	RestartsVIP
	// AwaitsHealth marks the operation of HealthGate.
	AwaitsHealth

	// StopsControlPlane is what stops with a control-plane host.
	StopsControlPlane = StopsEtcd | StopsAPIServer
	// RestartsNode is either service of a node.
	RestartsNode = RestartsKubelet | RestartsRuntime
)

// Has reports whether any of some effects is among them.
func (e Effects) Has(some Effects) bool { return e&some != 0 }

// Trigger selects changes. The zero value is always met.
type Trigger struct {
	// Effects are those of the operations that count.
	Effects Effects
	// Action and Upgrade, if set, narrow it to such changes.
	Action  plan.Action
	Upgrade bool
}

// Matches reports whether a change of such an operation meets it.
func (t Trigger) Matches(change plan.Change) bool {
	return (t.Action == "" || change.Action == t.Action) && (!t.Upgrade || change.Upgrade)
}

// OnHost is work on one host. With a nil task it is nothing.
func OnHost(h *state.Host, title string, task node.Task) Phase {
	if task == nil {
		return Phase{}
	}
	return Do(Operation{Host: h, Title: title, Task: HostTask{task}})
}

// InCluster is work through the API. With a nil task it is nothing.
func InCluster(title string, task kube.Task) Phase { return OnNode(nil, title, task) }

// OnNode is InCluster for work that concerns one host.
func OnNode(h *state.Host, title string, task kube.Task) Phase {
	if task == nil {
		return Phase{}
	}
	return Do(Operation{Host: h, Title: title, Task: APITask{task}})
}

// Run is work that needs more than one host or the API. h may be nil.
func Run(h *state.Host, title string, task Task) Phase {
	return Do(Operation{Host: h, Title: title, Task: task})
}

// Wait holds up what follows it. h may be nil.
func Wait(h *state.Host, title string, until Condition) Phase {
	return Do(Operation{Host: h, Title: title, Until: until})
}

// HealthGate has the engine hold the run until a host is healthy, though nothing has changed on it.
func HealthGate(h *state.Host) Phase { return Do(Operation{Host: h, Effects: AwaitsHealth}) }
