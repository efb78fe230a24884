// Package etcd looks after the cluster's etcd through a control-plane host's etcdctl: members, quorum and snapshots.
package etcd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/host"
)

// Member is one member. One that has never started is named by its address.
type Member struct {
	ID      uint64
	Name    string
	Address netip.Addr
	// Learner is true for one that has no vote yet.
	Learner bool
	// Healthy is known only from WithHealth.
	Healthy bool
	// endpoints are where it serves clients. An etcd from other hands may have names there, and no address for its peers.
	endpoints []string
}

// Members are all of one etcd.
type Members []Member

func addressOf(url string) netip.Addr {
	address, _ := netip.ParseAddrPort(strings.TrimPrefix(url, "https://")) // a name is no host's address
	return address.Addr()
}

// List asks a host's own etcd.
func List(ctx context.Context, machine host.Reader) (members Members, err error) {
	text, err := machine.EtcdMembers(ctx)
	var list struct {
		Members []struct {
			ID         uint64
			Name       string
			PeerURLs   []string
			ClientURLs []string
			IsLearner  bool
		}
	}
	if err == nil {
		err = json.Unmarshal([]byte(text), &list)
	}
	for _, listed := range list.Members {
		member := Member{ID: listed.ID, Name: listed.Name, Learner: listed.IsLearner, endpoints: listed.ClientURLs}
		for _, url := range slices.Concat(listed.PeerURLs, listed.ClientURLs) {
			member.Address = cmp.Or(member.Address, addressOf(url))
		}
		if member.Name == "" {
			member.Name = member.Address.String()
		}
		members = append(members, member)
	}
	return members, err
}

// WithHealth is List, and has each member commit a read. It takes some seconds when one is down.
func WithHealth(ctx context.Context, machine host.Reader) (Members, error) {
	members, err := List(ctx, machine)
	if err != nil {
		return nil, err
	}
	text, err := machine.EtcdHealth(ctx)
	var endpoints []struct {
		Endpoint string
		Health   bool
		Error    string
	}
	// etcdctl also fails when it has something to say: that a member is not healthy.
	if json.Unmarshal([]byte(text), &endpoints) != nil {
		return nil, fmt.Errorf("etcd on %s does not say how its members are: %w", machine.Name(), err)
	}
	for _, endpoint := range endpoints {
		// etcdctl looks at alarms only once the member has served a read with the quorum.
		votes := endpoint.Health || strings.HasPrefix(endpoint.Error, "Active Alarm(s)")
		for i := range members {
			members[i].Healthy = members[i].Healthy || votes && slices.Contains(members[i].endpoints, endpoint.Endpoint)
		}
	}
	return members, nil
}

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
