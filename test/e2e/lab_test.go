//go:build e2e && linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"
)

// machineState is all that a lab could leave behind or disturb. The sysctls left out are counters, not settings.
const machineState = `PATH=$PATH:/usr/sbin:/sbin
ip -brief link; ip -brief address; ip route show table all; ip rule; nft --stateless list ruleset
sysctl -a 2>/dev/null | grep -Ev '^(fs\.(dentry-state|file-nr|inode-|quota\.|aio-nr)|kernel\.(ns_last_pid|pty\.nr|random\.(uuid|entropy))|` +
	`net\.netfilter\.nf_conntrack_count)'
cut -d' ' -f5- /proc/self/mountinfo; cut -f1,2 /proc/cgroups
find /sys/fs/cgroup -name 'slipway-lab-e2e*'; ls /var/lib/slipway/labs 2>/dev/null | grep ^e2e
readlink /proc/[0-9]*/ns/{mnt,net,pid,uts,ipc,cgroup} 2>/dev/null | sort -u
cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' ' ' | grep -o '[l]ab-process [a-z]* e2e' || true`

func stateOfMachine() string {
	output, _ := exec.Command("bash", "-c", machineState).CombinedOutput() // an error shows in the output
	return string(output)
}

const labFile = `name: e2e-lab
hosts:
  - {name: one, address: 192.168.200.11, role: control-plane}
  - {name: two, address: 192.168.200.12, role: worker}
`

func TestLab(t *testing.T) {
	s := newSite(t, labFile)
	s.lab("down")
	t.Cleanup(func() { s.lab("down") })
	before := stateOfMachine()
	s.contains(before, "net.ipv4.ip_forward", "mnt:[")
	unchanged := func(s site) {
		s.Helper()
		if after := stateOfMachine(); after != before {
			s.Fatalf("the machine has changed:\n%s", udiff.Unified("before", "after", before, after))
		}
	}

	s.step("exec keeps the caller's folder and exit code", func(s site) {
		s.lab("up")
		if stateOfMachine() == before {
			s.Fatal("a running lab does not show in the machine's state, so its remains would not either")
		}
		got := s.expect(7, s.onLAN("sh", "-c", "head -1 cluster.yaml; ssh two hostname; exit 7"), nil)
		s.equal(got.stdout, "apiVersion: slipway/v1\ntwo\n")
	})
	s.step("a twin cannot change the machine", func(s site) {
		// Asked, and not tried: a wall that had failed would let the write through.
		s.sh("one", `for path in /proc/sys/vm/swappiness /proc/sys/kernel/pid_max /sys/kernel /sys/fs/cgroup/.; do
				[ $path = /sys/fs/cgroup/. -a -e /sys/fs/cgroup/cgroup.controllers ] || findmnt --noheadings --output OPTIONS --target $path | `+
			`tail -1 | grep ^ro; done
			test -z "$(find /dev -type b)"; ! setpriv --dump | grep '^Capability bounding' | grep -E 'sys_(time|module|rawio)'`)
	})
	s.step("a twin keeps its disk over a reboot from within, and loses it to wipe", func(s site) {
		boot := s.sh("two",
			"touch /kept; cat /proc/sys/kernel/random/boot_id; systemd-run --quiet --on-active=1ms --timer-property=AccuracySec=1ms systemctl reboot")
		s.awaitOn("two", "test -e /kept -a $(cat /proc/sys/kernel/random/boot_id) != "+boot)
		s.lab("wipe", "two")
		s.sh("two", "test ! -e /kept")
	})
	s.step("down leaves nothing", func(s site) {
		s.lab("down")
		unchanged(s)
	})
	for _, made := range []string{"lab.json", "lan.log", "hosts/one/lower", "hosts/one/boot.log", "hosts/two/covers"} {
		s.step("down leaves nothing of an up that is killed at "+filepath.Base(made), func(s site) {
			up := s.command("lab", "up")
			s.check(up.Start())
			// Each stage lasts milliseconds, so this cannot pause between looks.
			for deadline := time.Now().Add(time.Minute); ; {
				if _, err := os.Lstat("/var/lib/slipway/labs/e2e-lab/" + made); err == nil {
					break
				} else if time.Now().After(deadline) {
					s.Fatal(err)
				}
			}
			s.check(up.Process.Kill())
			_ = up.Wait() // it was killed
			s.lab("down")
			unchanged(s)
		})
	}
	s.step("rehearse builds a cluster and leaves nothing", func(s site) {
		s.contains(s.expect(0, s.run("rehearse", "--bundle", bundle), nil).stdout, "passed   pod-to-pod", "The lab e2e-lab is down")
		unchanged(s)
	})
}
