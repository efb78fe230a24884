//go:build e2e && linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

// phase is one change of the file, in which an apply is cut short.
type phase struct {
	name string
	to   layout
	// steps are the starts of the lines after which it may be.
	steps []string
}

// phasesOf joins before it upgrades in every second round, so that both one and several control-plane hosts are upgraded.
func phasesOf(round int) []phase {
	const small, large = "cp1 w1", "cp1 cp2 w1 w2"
	create := phase{"create", layout{"1.33.4", small, withVIP}, []string{"cp1: Install containerd", "w1: Load images", "cp1: Install the kubelet",
		"cp1: Create the control plane", "w1: Join the cluster", "cluster: Start flannel"}}
	join := phase{"join", layout{"1.33.4", large, withVIP}, []string{"cp2: Load images", "cp1: Stand ready to hold the VIP",
		"cp2: Join the control plane", "w2: Join the cluster", "cp2: Stand ready to hold the VIP"}}
	upgrade := phase{"upgrade", layout{"1.34.3", large, withVIP}, []string{"w1: Stage the new programs", "cluster: Back up", "cp1: Store the cluster",
		"cp1: Update the control plane", "cp1: Record", "cp1: Update the kubelet", "w1: Update the kubelet"}}
	removal := phase{"removal", layout{"1.34.3", small, withVIP}, []string{"cp2: Hand the VIP over", "cp2: Drain",
		"cp2: Remove the etcd member", "cp2: Stop Kubernetes", "cp2: Remove what Slipway", "w2: Drain", "w2: Remove what Slipway"}}
	if round%2 == 1 {
		upgrade.steps = []string{
			"cp1: Hand the VIP over", "cp1: Pass the health gate", "cp2: Update the control plane", "w1: Drain", "w1: Uncordon", "w2: Fetch the kubelet",
		}
		return []phase{create, join, upgrade, removal}
	}
	upgrade.to.hosts, join.to.version = small, upgrade.to.version
	return []phase{create, upgrade, join, removal}
}

// TestCrashes kills apply at 20 seeded points, in 5 rounds. Each time the next run must converge and pass verify. TestResume has a few for CI.
func TestCrashes(t *testing.T) {
	long(t)
	s := newSite(t, "").lay(layout{"1.33.4", "cp1 cp2 w1 w2", withVIP}).up()
	for round := range 5 {
		t.Run(fmt.Sprint("round ", round), func(t *testing.T) {
			s, random := site{t, s.folder, s.transcript}, rand.New(rand.NewPCG(4, uint64(round)))
			s.lab("wipe", "--all")
			for _, p := range phasesOf(round) {
				step, delay := p.steps[random.IntN(len(p.steps))],
					time.Duration(random.Float64()*random.Float64()*float64(8*time.Second)).Round(time.Millisecond)
				s.lay(p.to).step(fmt.Sprintf("%s killed %s after %s", p.name, delay, step), func(s site) {
					killed := s.applyUntil(regexp.QuoteMeta(step)+`.* \.\.\.$`, func(process *os.Process) {
						time.AfterFunc(delay, func() { _ = process.Kill() }) // the exit code shows whether it was in time
					}, "--prune")
					s.expect(-1, killed, nil)
					s.converges(p.to)
				})
			}
			if round == 0 {
				s.step("there is one writer", hasOneWriter)
			}
		})
	}
}

func (s site) converges(l layout) {
	s.Helper()
	s.contains(s.slipway(0, "apply", "--prune").stdout, "passed   pod-to-pod", "passed   dns")
	hosts := strings.Fields(l.hosts)
	s.isWhole(hosts[:len(hosts)/2]...)
	s.equal(s.sh("cp1", `kubectl get nodes -o jsonpath='{range .items[*]}{.metadata.name} {.status.nodeInfo.kubeletVersion}{.spec.unschedulable} {end}'`),
		strings.Join(hosts, " v"+l.version+" ")+" v"+l.version)
}

// TestMishaps cuts SSH in the middle of a step, and fills a disk.
func TestMishaps(t *testing.T) {
	long(t)
	first := layout{"1.33.4", "cp1 w1", withVIP}
	s := newSite(t, "").lay(first).up()
	hangUp := func(host string) func(*os.Process) {
		return func(*os.Process) { _, _ = s.try(host, `kill $(pgrep -f '^sshd(-session)?: \w+(@notty)?$')`) } // it ends this session too
	}
	s.step("the disk fills during a create, and SSH is cut during the next", func(s site) {
		s.sh("cp1", "mkdir -p /usr/local/bin; mount -t tmpfs -o size=120m small /usr/local/bin")
		s.sh("w1", "mkdir -p /usr/local/bin; mount -t tmpfs -o size=1g small /usr/local/bin")
		s.contains(s.slipway(1, "apply").stderr, "cp1: ", "No space left on device")
		s.equal(s.sh("cp1", "ls -A /usr/local/bin | grep -c '^.slipway' || true"), "0")
		s.sh("cp1", "mount -o remount,size=1g /usr/local/bin")
		cut := s.applyUntil(`cp1: Create the control plane \.\.\.`, func(p *os.Process) {
			s.awaitOn("cp1", "pgrep -f '^kubeadm init'")
			hangUp("cp1")(p)
		})
		s.contains(s.expect(1, cut, nil).stderr, "cp1: Create the control plane", "connection was lost")
		s.converges(first)
	})
	next := layout{"1.34.3", first.hosts, withVIP}
	s.lay(next).step("the disk fills during an upgrade, and the cable is pulled during the next", func(s site) {
		s.sh("w1", "cat /dev/zero >/usr/local/bin/filler || true")
		s.contains(s.slipway(1, "apply").stderr, "w1: ", "No space left on device")
		s.contains(s.sh("cp1", "kubectl version"), "Server Version: v1.33.4")
		s.sh("w1", "rm /usr/local/bin/filler")
		cut := s.applyUntil(`cp1: Update the control plane \.\.\.`, func(*os.Process) {
			s.awaitOn("cp1", "pgrep -f '^kubeadm upgrade'")
			s.lab("cut", "cp1")
		})
		s.contains(s.expect(1, cut, nil).stderr, "cp1: Update the control plane")
		s.lab("mend", "cp1")
		s.converges(next)
	})
}
