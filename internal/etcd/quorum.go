package etcd

import (
	"fmt"
	"net/netip"
	"strings"
)

// tally counts the members with a vote, and names those of them that are down.
func (members Members) tally() (voters int, down []string) {
	for _, member := range members {
		if member.Learner {
			continue
		}
		if voters++; !member.Healthy {
			down = append(down, member.Name)
		}
	}
	return voters, down
}

func hasQuorum(voters, down int) bool { return 2*(voters-down) > voters }

// MayRemove says why etcd would have no quorum after a member has left.
func (members Members) MayRemove(address netip.Addr) error {
	leaving, _ := members.At(address)
	voters, down := members.Without(address).tally()
	switch {
	case voters == 0:
		return fmt.Errorf("%s is etcd's only member", leaving.Name)
	case !hasQuorum(voters, len(down)):
		return fmt.Errorf("without %s, etcd would have no quorum, as %s is down", leaving.Name, strings.Join(down, " and "))
	}
	return nil
}

// MayStop says why etcd would have no quorum while a member restarts.
// A healthy etcd of one or two members pauses then in any case, which is no reason to refuse.
func (members Members) MayStop(address netip.Addr) error {
	stopping, _ := members.At(address)
	voters, down := members.tally()
	if !stopping.Healthy || stopping.Learner || len(down) == 0 || hasQuorum(voters, len(down)+1) {
		return nil
	}
	return fmt.Errorf("while %s restarts, etcd would have no quorum, as %s is down", stopping.Name, strings.Join(down, " and "))
}

// MayAdd says why etcd would refuse a new member.
func (members Members) MayAdd() error {
	if _, down := members.tally(); len(down) > 0 {
		return fmt.Errorf("etcd takes no new member while %s is down", strings.Join(down, " and "))
	}
	return nil
}
