//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/test/simulator"
)

// hostSummary prints what a host holds, in the simulator's words. It prints nothing for a blank one.
const hostSummary = `cd /etc/slipway 2>/dev/null && record=$(ls member*.yaml 2>/dev/null) || exit 0
	member=false changing=false; [ "$record" != member.yaml ] || member=true; ! grep -q '^changing: true' $record || changing=true
	api=$(grep -osP 'kube-apiserver:v\K.*' /etc/kubernetes/manifests/kube-apiserver.yaml || true)
	echo "$(hostname) member=$member api=${api:-0.0.0} changing=$changing"`

const nodeSummary = `kubectl --server https://127.0.0.1:6443 get nodes -o go-template='{{range .items}}{{.metadata.name}} ` +
	`kubelet={{slice .status.nodeInfo.kubeletVersion 1}} cordoned={{if .spec.unschedulable}}true{{else}}false{{end}}{{"\n"}}{{end}}'`

// twins are a real cluster and the simulator's model of it.
type twins struct {
	site
	world *simulator.World
}

func (w twins) file() *spec.File { return spec.Parse("cluster.yaml", []byte(w.read("cluster.yaml"))) }

// summary reads the real cluster by other means than Slipway's own.
func (w twins) summary() (summary simulator.Summary, _ error) {
	through := ""
	for _, entry := range w.file().Hosts {
		line, err := w.try(entry.Name, hostSummary)
		if err != nil {
			return summary, err
		}
		if line != "" {
			summary.Hosts = append(summary.Hosts, line)
		}
		if through == "" && entry.Role == spec.RoleControlPlane && strings.Contains(line, "member=true") {
			through = entry.Name
		}
	}
	nodes, err := w.try(through, nodeSummary)
	members, membersErr := w.try(through, `etcdctl member list | awk -F', ' '{print $3}' | sort`)
	summary.Nodes, summary.Members = strings.Split(nodes, "\n"), strings.Fields(members)
	return summary, errors.Join(err, membersErr)
}

// both runs a command on each twin, and kills it after an operation unless that is empty. They must then be in the same state.
func (w twins) both(command simulator.Command, args []string, killAfter string) {
	w.Helper()
	if killAfter == "" {
		w.slipway(0, args...)
	} else {
		w.expect(-1, w.runUntil(args, regexp.QuoteMeta(killAfter)+" done", func(process *os.Process) { w.check(process.Kill()) }), args)
	}
	var want simulator.Summary
	synctest.Test(w.TB.(*testing.T), func(t *testing.T) {
		w.world.Settle()
		result := w.world.Run(t.Context(), command, simulator.Attempt{At: killAfter, Moment: simulator.After})
		if (result.Err == nil) != (killAfter == "") || len(w.world.Violations()) > 0 {
			t.Fatalf("the model's run ended with %v, and broke %q", result.Err, w.world.Violations())
		}
		w.world.Settle()
		want = w.world.Summary(command.File)
	})
	w.eventually(time.Minute, func() error {
		got, err := w.summary()
		if err == nil && !reflect.DeepEqual(got, want) {
			err = fmt.Errorf("after %q the cluster has\n%q\nand the model\n%q", killAfter, got, want)
		}
		return err
	})
}

// applies goes through a change phase by phase.
func (w twins) applies(l layout, phaseEnds ...string) {
	w.Helper()
	w.lay(l)
	for _, killAfter := range append(phaseEnds, "") {
		w.both(simulator.Command{Verb: "apply", File: w.file()}, []string{"apply", "--prune"}, killAfter)
	}
}

// TestTheSimulatorIsTrue stops each run at the ends of its phases, where the next operation has not yet changed what is compared.
func TestTheSimulatorIsTrue(t *testing.T) {
	long(t)
	s := newSite(t, "").lay(layout{"1.33.4", "cp1 cp2 cp3 w1", withVIP}).up()
	world := simulator.NewWorld(spec.Kubeadm, twins{site: s}.file().Hosts)
	step := func(name string, work func(twins)) { s.step(name, func(s site) { work(twins{s, world}) }) }
	step("create", func(w twins) { w.applies(layout{"1.33.4", "cp1 cp2 w1", withVIP}, "cp2: Join the control plane") })
	step("upgrade", func(w twins) {
		w.applies(layout{"1.34.3", "cp1 cp2 w1", withVIP},
			"cp1: Store the cluster's settings", "cp1: Record the settings", "cp2: Record the settings", "w1: Update the kubelet")
	})
	step("replace", func(w twins) {
		w.applies(layout{"1.34.3", "cp2 cp3 w1", withVIP}, "cp3: Join the control plane", "cp1: Remove the etcd member")
	})
	step("restore", func(w twins) {
		w.slipway(0, "backup", "b.backup")
		restore := world.Restore(w.file())
		for _, killAfter := range []string{"cp2: Record the settings", ""} {
			w.both(restore, []string{"restore", "b.backup"}, killAfter)
		}
	})
}
