package operation

import (
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/state"
)

func TestOnlyOwnNodesThatAreDownLoseTheirPods(t *testing.T) {
	nodeOf := func(name string, ready corev1.ConditionStatus, annotations map[string]string) *corev1.Node {
		status := corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}}
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: annotations}, Status: status}
	}
	task := DeletePodsOnDownNodes{Down: kube.NodeSet{Others: true}, Listed: []string{"listed"}}
	for node, want := range map[*corev1.Node]bool{
		nodeOf("listed", corev1.ConditionUnknown, nil):                                           true,
		nodeOf("listed", corev1.ConditionTrue, nil):                                              false,
		nodeOf("dropped", corev1.ConditionUnknown, map[string]string{state.SSHAnnotation: "{}"}): true,
		nodeOf("foreign", corev1.ConditionUnknown, nil):                                          false,
	} {
		if got := task.mayVacate(node); got != want {
			t.Errorf("%s, ready %s: got %t", node.Name, node.Status.Conditions[0].Status, got)
		}
	}
}

func TestAMemberIsRemovedOnlyOnEvidence(t *testing.T) {
	member := etcd.Member{ID: 3, Address: netip.MustParseAddr("10.0.0.3"), Healthy: true}
	if listed, _ := (RemoveMember{Member: etcd.Member{ID: 9, Address: member.Address}}).Check(etcd.Members{member}); listed {
		t.Error("a later member at the same address is taken for the one that left")
	}
	dead := RemoveMember{Member: member, OnlyIfDown: true}
	if _, err := dead.Check(etcd.Members{member}); err == nil {
		t.Error("a member that answers is removed as dead")
	}
	member.Healthy = false
	if listed, err := dead.Check(etcd.Members{member}); !listed || err != nil {
		t.Errorf("a dead member stays: %v", err)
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
		if got := (NoteGrants{Stopped: c.stopped}).agreed(c.live, c.answered, c.saved); strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
