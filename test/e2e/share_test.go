//go:build e2e && linux

package e2e

import (
	"strings"
	"testing"
)

// sent is how many MiB this machine has sent to the lab's hosts.
func (s site) sent() int {
	type link struct {
		Linkinfo struct {
			Kind string `json:"info_kind"`
		}
		Stats64 struct{ Tx struct{ Bytes int } }
	}
	total := 0
	for _, l := range decode[[]link](s, s.onLAN("ip", "-json", "-details", "-statistics", "link").stdout) {
		if l.Linkinfo.Kind == "bridge" {
			total += l.Stats64.Tx.Bytes >> 20
		}
	}
	return total
}

// TestSharing has hosts fetch from each other.
func TestSharing(t *testing.T) {
	long(t)
	s := newSite(t, `name: e2e-share
hosts:
  - {name: cp1, address: 10.3.0.11, role: control-plane}
  - {name: w1, address: 10.3.0.21, role: worker}
  - {name: w2, address: 10.3.0.22, role: worker}
  - {name: w3, address: 10.3.0.23, role: worker}
`).up()
	openssl := s.tool("../..", "kit/deb.sh", "openssl") + "/usr/bin/openssl"
	// The lab's hosts are too bare to have it.
	sends := func(s site) int {
		for _, host := range []string{"cp1", "w1", "w2", "w3"} {
			s.expect(0, s.onLAN("sh", "-ec", `ssh $0 'sudo tee /usr/bin/openssl >/dev/null; sudo chmod +x /usr/bin/openssl' <"$1"`, host, openssl), nil)
		}
		before := s.sent()
		s.contains(s.slipway(0, "apply", "--share", "on").stdout, "passed   pod-to-pod")
		s.equal(s.sh("w1", "ls /var/cache/slipway | grep -x shared || true; ss -Htln 'sport = :32766'"), "")
		return s.sent() - before
	}
	s.step("they check what they fetch, and leave nothing", func(s site) {
		s.Log("for four hosts,", sends(s), "MiB")
		s.contains(s.read("apply.log"), "swarm fetch 10.3.0.")
		if strings.Contains(s.read("apply.log"), "no longer fetch") {
			s.Error("the hosts have given up")
		}
		if strings.Contains(s.read("apply.log"), "PRIVATE KEY") {
			s.Error("the log has the run's key")
		}
		s.slipway(0, "plan", "--exit-code")
	})
	s.step("three workers cost about as much as one", func(s site) {
		s.lab("wipe", "w1")
		one := sends(s)
		s.lab("wipe", "w1", "w2", "w3")
		shared := sends(s)
		if shared > one*5/4 {
			s.Errorf("one takes %d MiB, and three take %d", one, shared)
		}
		s.Log("for one worker", one, "MiB, and for three", shared)
	})
	s.step("a peer that sends other bytes is passed over", func(s site) {
		s.lab("wipe", "w1", "w2")
		for _, host := range []string{"w1", "w2"} {
			s.sh(host, `printf '#!/bin/sh\ncase "$3" in */shared/*) exec /bin/ln -sf /dev/zero "$3";; esac; exec /bin/ln "$@"\n' >/usr/local/sbin/ln; `+
				`chmod +x /usr/local/sbin/ln`)
		}
		sends(s)
		s.contains(s.read("apply.log"), "no longer fetch", "arrived damaged")
	})
	s.step("hosts without openssl get their files over SSH", func(s site) {
		s.lab("wipe", "w1", "w2")
		s.contains(s.slipway(0, "apply", "--share", "on").stdout, "passed   pod-to-pod")
		s.contains(s.read("apply.log"), "gets every file over SSH")
	})
}
