package simulator

import (
	"errors"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
)

// step is one operation in a run. m is nil for work on the cluster, and for a host that no longer exists.
type step struct {
	*run
	op *operation.Operation
	m  *machine
}

// behaviour is what an operation does in the model.
type behaviour struct {
	// pending is nil where the real task knows its changes without a look.
	pending func(step) []plan.Change
	stages  []func(step) error
	// offHost is true for work about a host that does not run on it.
	needsAPI, offHost bool
}

func does(stages ...func(step) error) behaviour { return behaviour{stages: stages} }

func (b behaviour) when(pending func(step) []plan.Change) behaviour {
	b.pending = pending
	return b
}

func (b behaviour) throughAPI() behaviour {
	b.needsAPI = true
	return b
}

func nothing(step) error { return nil }

func changeIf(pending bool, action plan.Action) []plan.Change {
	if pending {
		return []plan.Change{{Action: action}}
	}
	return nil
}

var (
	// idle never has anything to do in these histories.
	idle = does(nothing).when(func(step) []plan.Change { return nil })
	// setUp puts files on a host.
	setUp = does(func(s step) error {
		s.m.installed[s.op.Title] = s.digest()
		return nil
	}).when(func(s step) []plan.Change { return changeIf(s.m.installed[s.op.Title] != s.digest(), plan.Create) })
	// objects puts some in the cluster.
	objects = does(step.createObjects).when(step.lacksObjects).throughAPI()

	runtimeService = does(step.installRuntime).when(step.runtimeDiffers)
	kubeletService = does(step.installKubelet).when(step.kubeletDiffers)
	halt           = does(step.halt)
	deleteNode     = does(step.deleteNode).throughAPI()
)

// behaviours has the start of each title. An operation that is not here fails its history.
var behaviours = map[string]behaviour{
	"Install the kernel's modules": idle, "Remove packages": idle, "Turn swap off": idle, "Stage the new programs": idle,
	"Remove what the file no longer has": idle, "Unpin old images": idle, "Stop kube-vip": idle, "Stop the snapshots": idle,
	"Move pods off the hosts that are down": idle, "Roll the DaemonSets": idle, "Wait for kube-proxy": idle, "Remove the join tokens": idle,
	"Give the API's certificate its names": idle, "Remove the old tunnel": idle, "Forward DNS zones": idle,

	"Set up the kernel": setUp, "Raise the inotify limits": setUp, "Let pods stop before a shutdown": setUp, "Write your files and sysctls": setUp,
	"Install tools": setUp, "Load images": setUp, "Schedule snapshots of etcd": setUp,

	"Install containerd": runtimeService, "Update containerd": runtimeService,
	"Install the kubelet": kubeletService, "Update the kubelet": kubeletService, "Install k3s": kubeletService, "Update k3s": kubeletService,
	"Fetch the kubelet's settings": does(nothing).throughAPI(),

	"Create the control plane":  does(step.beginMembership, step.createCluster, step.finishMembership),
	"Restore the control plane": does(step.beginMembership, step.restoreCluster, step.finishMembership),
	"Join the control plane":    does(step.beginMembership, step.addLearner, step.promote, step.finishMembership).throughAPI(),
	"Join the cluster":          does(step.beginMembership, step.register, step.finishMembership).throughAPI(),
	"Return to the cluster":     does(step.register).throughAPI(),
	"Register the node again":   does(step.reregister).throughAPI(),
	"Free the nodes' names":     does(nothing).throughAPI(),

	"Back up before the upgrade":   does(step.backUp),
	"Store the cluster's settings": does(step.markChanging, step.storeSettings).throughAPI(),
	"Update the control plane":     does(step.markChanging, step.reconfigure).throughAPI(),
	"Record the settings":          does(step.recordSettings),

	"Stand ready to hold the VIP": does(step.holdVIP).when(step.vipDiffers),
	"Hand the VIP over":           does(step.handOverVIP),

	"Drain": does(step.drain).throughAPI(), "Uncordon": does(step.uncordon).throughAPI(),
	"Reboot": does(step.reboot), "Renew the certificates": does(step.renew), "Renew the kubelet's certificate": does(step.renewKubelet),

	"Keep it from joining etcd again": does(nothing),
	"Remove the etcd member":          {stages: []func(step) error{step.removeMember}, needsAPI: true, offHost: true},
	"Stop Kubernetes":                 halt, "Stop the old cluster": halt,
	"Remove what Slipway put there": does(step.deleteData, step.deleteRecord).when(func(step) []plan.Change { return changeIf(true, plan.Delete) }),
	"Leave the cluster":             deleteNode, "Remove the dead Node": deleteNode,

	"Note who has access": does(nothing), "End the access that was revoked": does(nothing).throughAPI(),
	"Forget how the nodes were": does(nothing).throughAPI(),

	"Label and taint": does(step.mark).when(step.lacksMarks).throughAPI(),
	"Nudge":           does(nothing).throughAPI(), "Start DNS": does(step.needNodes).throughAPI(),
	"Remove what the add-ons no longer have": objects, "Record the probes' image": objects,
}

func behaviourOf(op *operation.Operation) (behaviour, bool) {
	if known, listed := behaviours[op.Title]; listed {
		return known, true
	}
	for start, known := range behaviours {
		if strings.HasPrefix(op.Title, start) {
			return known, true
		}
	}
	_, isStage := op.Until.(operation.StageReady)
	return objects, isStage
}

func (s step) reachAPI() error {
	_, err := s.api()
	return err
}

// digest changes with the text files of the operation, and with the version that its programs are of.
func (s step) digest() string {
	text := s.want.Version.String()
	if renderer, ok := s.op.HostTask().(node.Renderer); ok {
		files, _ := renderer.Render() // the real plan has been through it
		for _, file := range files {
			text += file.Path + file.Text
		}
	}
	return text
}

// condition is what the operation waits for.
func (s step) condition() error {
	switch until := s.op.Until.(type) {
	case operation.APIServerReady:
		if until.Use {
			s.apiServer = s.m
		}
		return unless(s.apiWorks(s.m), "its API server does not work")
	case operation.AnyAPIServerReady:
		if index := slices.IndexFunc(s.machines, s.apiWorks); index >= 0 {
			s.apiServer = s.machines[index]
		}
	case operation.VIPPodRuns:
		return errors.Join(s.reachAPI(), unless(s.runsVIP(s.m), "the VIP's pod does not run"))
	case operation.BootReported:
		return errors.Join(s.reachAPI(), unless(s.m.up, "it has not reported"))
	case operation.NodesReady:
		return s.nodesReady(until.Hosts)
	}
	return s.reachAPI()
}

func unless(holds bool, reason string) error {
	if holds {
		return nil
	}
	return errors.New(reason)
}

func (s step) nodesReady(hosts state.Hosts) error {
	c, err := s.api()
	for _, h := range hosts {
		if err == nil && !s.nodeIsReady(s.apiServer.data, c.nodes[h.Name]) {
			err = errors.New(h.Name + " is not ready")
		}
	}
	return err
}
