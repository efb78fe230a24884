package simulator

import (
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// strangerName is a node that someone else has joined.
const strangerName = "w9"

// layout is a cluster file.
type layout struct {
	distribution spec.Distribution
	// controlPlane and workers are the numbers in the hosts' names.
	controlPlane, workers []int
	minor                 int
	reconfigured          bool
	maintenance           string
	// sharing is a control-plane host that runs workloads too.
	sharing string
}

func (l layout) file() *spec.File {
	text := fmt.Sprintf("apiVersion: slipway/v1\nkind: Cluster\nname: sim\nkubernetes:\n  distribution: %s\n  version: 1.%d.1\n", l.distribution, l.minor)
	endpoint := "controlPlane: {endpoint: 10.0.0.10}\n"
	if l.reconfigured && l.distribution == spec.Kubeadm {
		text += "  patches: {kubelet: {maxPods: 90}, kubeadm: {apiServer: {extraArgs: [{name: v, value: '2'}]}}}\n"
	} else if l.reconfigured {
		text, endpoint = text+"  patches: {kubelet: {maxPods: 90}}\n", "controlPlane: {endpoint: 10.0.0.10, certificateNames: [api.example.test]}\n"
	}
	text += endpoint + "hosts:\n"
	add := func(name string, last int, role spec.Role) {
		text += fmt.Sprintf("  - {name: %s, address: 10.0.0.%d, role: %s, maintenance: %t", name, last, role, name == l.maintenance)
		if name == l.sharing {
			text += ", workloads: true"
		}
		text += "}\n"
	}
	for _, n := range l.controlPlane {
		add(fmt.Sprint("cp", n), 10+n, spec.RoleControlPlane)
	}
	for _, n := range l.workers {
		add(fmt.Sprint("w", n), 20+n, spec.RoleWorker)
	}
	file := spec.Parse("cluster.yaml", []byte(text))
	if len(file.Problems) > 0 {
		panic(fmt.Sprint(file.Problems))
	}
	return file
}

func upTo(last int) (numbers []int) {
	for n := range last {
		numbers = append(numbers, n+1)
	}
	return numbers
}

// job is what an operator sets out to do.
type job struct {
	Command
	// mayRefuse is true where the cluster cannot take the job, so that only the invariants count.
	mayRefuse bool
	// mayStop is mayRefuse where that shows only once the run has begun.
	mayStop bool
	// prepare changes the world before it, and then is the command that converges the cluster after it.
	prepare func(*World)
	then    *Command
}

// scenario gives the job for a cluster that was built from a layout. It reports false for one that it does not suit.
type scenario func(w *World, l layout) (job, bool)

func apply(l layout) job { return job{Command: Command{Verb: "apply", File: l.file()}} }

func (j job) after(prepare func(*World)) job {
	j.prepare = prepare
	return j
}

func lastOf(l layout) string { return fmt.Sprint("cp", len(l.controlPlane)) }

// degraded is a job on a cluster whose last control-plane host is off and in maintenance.
func degraded(verb string, change func(*layout)) scenario {
	return func(_ *World, l layout) (job, bool) {
		l.maintenance = lastOf(l)
		change(&l)
		j := job{Command: Command{Verb: verb, File: l.file()}, mayRefuse: true}
		return j.after(func(w *World) { w.PowerOff(l.maintenance) }), len(l.controlPlane) > 1
	}
}

func onMembers(verb string, hosts ...string) scenario {
	return func(_ *World, l layout) (job, bool) {
		return job{Command: Command{Verb: verb, File: l.file(), Hosts: hosts}}, true
	}
}

// onLastAPIServer is a job on the one host whose API server works.
func onLastAPIServer(verb string) scenario {
	return func(w *World, l layout) (job, bool) {
		j, _ := onMembers(verb, "cp1")(w, l)
		j.mayStop = true
		return j.after(func(w *World) {
			for _, m := range w.machines {
				m.apiBroken = m.Name != "cp1"
			}
		}), len(l.controlPlane) > 1
	}
}

var scenarios = map[string]scenario{
	"create": func(_ *World, l layout) (job, bool) {
		return apply(l).after(func(w *World) {
			for _, m := range w.machines {
				w.wipe(m)
			}
		}), true
	},
	"grow": func(_ *World, l layout) (job, bool) {
		l.controlPlane, l.workers = upTo(len(l.controlPlane)+2), upTo(3)
		return apply(l), true
	},
	"grow and reconfigure": func(_ *World, l layout) (job, bool) {
		l.controlPlane, l.workers, l.reconfigured = upTo(len(l.controlPlane)+2), upTo(3), true
		return apply(l), len(l.controlPlane) < 7
	},
	"shrink": func(_ *World, l layout) (job, bool) {
		// The first host has the VIP.
		l.controlPlane, l.workers = l.controlPlane[min(2, len(l.controlPlane)-1):], []int{2, 3}
		return apply(l), true
	},
	"replace a dead host": func(_ *World, l layout) (job, bool) {
		l.controlPlane = append(slices.Clone(l.controlPlane[1:]), 7)
		return apply(l).after(func(w *World) {
			w.machines = slices.DeleteFunc(w.machines, func(m *machine) bool { return m.Name == "cp1" })
		}), len(l.controlPlane) > 1
	},
	"replace a live host": func(_ *World, l layout) (job, bool) {
		l.controlPlane = append(slices.Clone(l.controlPlane[1:]), 7)
		return apply(l), len(l.controlPlane) > 1
	},
	"replace a disk": func(_ *World, l layout) (job, bool) {
		return apply(l).after(func(w *World) {
			w.wipe(w.named("cp1"))
			w.wipe(w.named("w1"))
		}), len(l.controlPlane) > 1
	},
	"prune a Node whose address is a member's": func(_ *World, l layout) (job, bool) {
		return apply(l).after(func(w *World) {
			w.clusters[1].nodes["old"] = apiNode{Host: spec.Host{Name: "old", Address: w.named(lastOf(l)).Address, Role: spec.RoleControlPlane}, marked: true}
		}), true
	},
	"register deleted Nodes": func(_ *World, l layout) (job, bool) {
		return apply(l).after(func(w *World) {
			delete(w.clusters[1].nodes, "cp1")
			delete(w.clusters[1].nodes, "w1")
		}), true
	},
	"reconfigure": func(_ *World, l layout) (job, bool) {
		l.reconfigured = true
		return apply(l), true
	},
	"move the workloads to the control plane": func(_ *World, l layout) (job, bool) {
		l.sharing, l.workers = lastOf(l), []int{2}
		return apply(l), true
	},
	"upgrade": func(_ *World, l layout) (job, bool) {
		l.minor, l.workers = l.minor+1, upTo(3)
		return apply(l), true
	},
	"restore": func(w *World, l layout) (job, bool) { return job{Command: w.Restore(l.file())}, true },
	"restore onto fewer hosts": func(w *World, l layout) (job, bool) {
		restore, size := w.Restore(l.file()), len(l.controlPlane)
		l.controlPlane = l.controlPlane[size-1:]
		restore.File = l.file()
		return job{Command: restore, then: new(apply(l).Command)}, size > 1
	},
	"renew": onMembers("renew"),
	"renew expired certificates": func(w *World, l layout) (job, bool) {
		j, _ := onMembers("renew")(w, l)
		return j.after(func(w *World) {
			for _, m := range w.machines {
				m.expired = m.isControlPlane() && m.running
			}
		}), true
	},
	"reboot": onMembers("reboot"),
	"reset some hosts": func(w *World, l layout) (job, bool) {
		j, _ := onMembers("reset", "cp1", "w1")(w, l)
		j.then = new(apply(l).Command)
		return j, len(l.controlPlane) > 1
	},
	"reset": func(w *World, l layout) (job, bool) {
		j, _ := onMembers("reset")(w, l)
		j.then = new(apply(l).Command)
		return j, true
	},
	"reconfigure with a host down": degraded("apply", func(l *layout) { l.reconfigured = true }),
	"shrink with a host down":      degraded("apply", func(l *layout) { l.controlPlane = l.controlPlane[1:] }),
	"reboot with a host down":      degraded("reboot", func(*layout) {}),
	"renew with a host down":       degraded("renew", func(*layout) {}),
	"grow with a member of etcd down": func(_ *World, l layout) (job, bool) {
		broken := lastOf(l)
		l.controlPlane = upTo(len(l.controlPlane) + 2)
		j := apply(l).after(func(w *World) { w.named(broken).etcdBroken = true })
		j.mayRefuse = true
		return j, broken != "cp1"
	},
	"reboot the last API server": onLastAPIServer("reboot"),
	"renew the last API server":  onLastAPIServer("renew"),
	"reboot after interrupted hand-overs": func(w *World, l layout) (job, bool) {
		j, _ := onMembers("reboot")(w, l)
		return j.after(func(w *World) {
			for _, m := range w.machines {
				if m.vipPod && m.Name != "cp1" {
					m.vipPod, m.vipHidden = false, true
				}
			}
		}), len(l.controlPlane) > 1
	},
	"apply with only blank hosts in sight": func(_ *World, l layout) (job, bool) {
		l.controlPlane, l.workers, l.maintenance = []int{1, 2, 3}, []int{3}, "cp1"
		j := apply(l).after(func(w *World) {
			w.PowerOff("cp1")
			w.wipe(w.named("cp2"))
			w.wipe(w.named("cp3"))
		})
		j.mayRefuse = true
		return j, true
	},
}
