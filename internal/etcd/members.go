package etcd

import (
	"net/netip"
	"slices"
)

// Member is one member. One that has never started is named by its address.
type Member struct {
	ID      uint64
	Name    string
	Address netip.Addr
	// Learner is true for one that has no vote yet.
	Learner bool
	// Healthy is known only from Health.
	Healthy bool
	// endpoints are where it serves clients. An etcd from another tool may have names there, and no address for its peers.
	endpoints []string
}

// Members are all of one etcd.
type Members []Member

// At finds the member with an address.
func (members Members) At(address netip.Addr) (Member, bool) {
	if index := slices.IndexFunc(members, func(m Member) bool { return m.Address == address }); index >= 0 {
		return members[index], true
	}
	return Member{}, false
}

// Without is the other members.
func (members Members) Without(address netip.Addr) Members {
	return slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return m.Address == address })
}
