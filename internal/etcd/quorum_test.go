package etcd

import (
	"fmt"
	"net/netip"
	"testing"
)

func TestQuorum(t *testing.T) {
	// One letter a member: up, down or a learner. The verdicts are for removing and stopping the first, and for adding one.
	for states, want := range map[string]string{
		"u": "no yes yes", "uu": "yes yes yes", "uuu": "yes yes yes",
		"duu": "yes yes no", "uud": "no no no", "uuuud": "yes yes no", "uuudd": "no no no", "uuud": "yes no no",
		"lu": "yes yes yes", "ul": "no yes yes",
	} {
		var members Members
		for i, state := range states {
			members = append(members, Member{Name: fmt.Sprint(i), Address: netip.AddrFrom4([4]byte{10, 0, 0, byte(i)}),
				Healthy: state == 'u', Learner: state == 'l'})
		}
		says, first := map[bool]string{true: "yes", false: "no"}, members[0].Address
		if got := says[members.MayRemove(first) == nil] + " " + says[members.MayStop(first) == nil] + " " + says[members.MayAdd() == nil]; got != want {
			t.Errorf("%s: got %s, want %s", states, got, want)
		}
	}
}
