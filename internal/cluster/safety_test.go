package cluster

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model/modeltest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// siteOf has cp1, cp2, cp3 and w1, with a letter for each: a member, blank, or silent.
func siteOf(t *testing.T, states string) *Site {
	file, _ := modeltest.New(t, "")
	s := &Site{file: file}
	for i, state := range states {
		m := &machine{Host: file.Hosts[i]}
		if state != 's' {
			m.connection = new(host.Host)
		}
		if state == 'm' {
			m.held.State = distro.Member
		}
		s.machines = append(s.machines, m)
	}
	return s
}

func TestADepartureTakesOnlyItsOwnEtcdMember(t *testing.T) {
	for _, c := range []struct{ name, states, oldNode, member, want string }{
		{"the address is now a member's", "mmmm", "10.0.0.13", "10.0.0.13", "old:none"},
		{"the address is now a silent host's", "mmsm", "10.0.0.13", "10.0.0.13", "old:none"},
		{"a blank host replaces it", "mmbm", "10.0.0.13", "10.0.0.13", "old:7"},
		{"it has left the file", "mmmm", "10.0.0.14", "10.0.0.14", "old:7"},
		{"a member with no Node", "mmmm", "10.0.0.30", "10.0.0.14", "old:none member:7"},
		{"a member at a worker's address", "mmmm", "10.0.0.30", "10.0.0.21", "old:none member:7"},
	} {
		old := &departure{Host: spec.Host{Name: "old", Address: netip.MustParseAddr(c.oldNode), Role: spec.RoleWorker}}
		var got []string
		for _, d := range siteOf(t, c.states).withMembers([]*departure{old}, etcd.Members{{ID: 7, Name: "member", Address: netip.MustParseAddr(c.member)}}) {
			if got = append(got, d.Name+":none"); d.member != nil {
				got[len(got)-1] = fmt.Sprint(d.Name, ":", d.member.ID)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}

func TestOnlyOwnNodesThatAreDownLoseTheirPods(t *testing.T) {
	nodeOf := func(name string, ready corev1.ConditionStatus, annotations map[string]string) *corev1.Node {
		status := corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}}
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: annotations}, Status: status}
	}
	for node, want := range map[*corev1.Node]bool{
		nodeOf("listed", corev1.ConditionUnknown, nil):                                true,
		nodeOf("listed", corev1.ConditionTrue, nil):                                   false,
		nodeOf("dropped", corev1.ConditionUnknown, map[string]string{ownLogin: "{}"}): true,
		nodeOf("foreign", corev1.ConditionUnknown, nil):                               false,
	} {
		if got := (downNodePods{listed: []string{"listed"}}).mayVacate(node); got != want {
			t.Errorf("%s, ready %s: got %t", node.Name, node.Status.Conditions[0].Status, got)
		}
	}
}

func TestSilenceIsNoEvidenceOfALostControlPlane(t *testing.T) {
	for states, want := range map[string]bool{"mmmm": false, "sssm": false, "mbsm": false, "mbbm": true, "bbbm": true} {
		if got := siteOf(t, states).hasLostControlPlane(); got != want {
			t.Errorf("%s: got %t", states, got)
		}
	}
}

func TestOnlyExpiredCertificatesExcuseASilentEtcd(t *testing.T) {
	now := time.Now()
	// A letter for each host: its etcd answers, is silent, or is silent with an expired certificate of its own or of the API server.
	for states, want := range map[string]bool{"sss": false, "kkk": false, "sse": false, "ess": true, "see": true, "sas": false, "saa": true} {
		planes := siteOf(t, "mmm").machines
		var members etcd.Members
		for i, m := range planes {
			path := map[byte]string{'e': "/etc/kubernetes/pki/etcd/peer.crt", 'k': "/etc/kubernetes/pki/apiserver-etcd-client.crt"}[states[i]]
			m.facts.Certificates = []facts.Certificate{{Path: path, NotAfter: now.Add(-time.Hour)}}
			members = append(members, etcd.Member{Name: m.Name, Address: m.Address, Healthy: i == 0 || states[i] == 'a'})
		}
		err := mayStopWithoutAPI(planes[0], planes, now, func(asked *machine) (etcd.Members, error) {
			if states[slices.Index(planes, asked)] != 'a' {
				return nil, errors.New("context deadline exceeded")
			}
			return members, nil
		})
		if (err == nil) != want {
			t.Errorf("%s: got %v", states, err)
		}
	}
}

func TestGrantsThatARestoreKeeps(t *testing.T) {
	saved := [][]string{{"dana", "eve"}, {"dana"}}
	for name, c := range map[string]struct {
		live              []string
		answered, stopped bool
		saved             [][]string
		want              string
	}{
		"a first try":                          {[]string{"dana"}, true, false, nil, "dana"},
		"a first try with no API":              {nil, false, true, nil, ""},
		"a second try, after the stop":         {nil, false, true, saved, "dana"},
		"a second try, on the backup's API":    {[]string{"dana", "eve", "revoked"}, true, true, saved, "dana"},
		"an old list of a cluster that ran on": {nil, false, false, saved, ""},
	} {
		if got := (&standingGrants{stopped: c.stopped}).agreed(c.live, c.answered, c.saved); strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
