package spec

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
)

// OwnASN defaults to the first private number.
func (b BGP) OwnASN() int64 { return cmp.Or(b.ASN, 64512) }

// Password is empty for a peer with none, and when its variable is not set.
func (p Peer) Password() string { return os.Getenv(p.PasswordEnv) }

func (f *File) checkBGP(subject string, bgp BGP) {
	for i, peer := range bgp.Peers {
		subject := fmt.Sprintf("%s.peers[%d]", subject, i)
		f.expectVariable(subject, peer.PasswordEnv)
		if peer.Address.IsValid() && slices.ContainsFunc(bgp.Peers[:i], func(other Peer) bool { return other.Address == peer.Address }) {
			f.invalid(subject+".address", fmt.Sprintf("The router %s is listed twice.", peer.Address), "Keep one entry.")
		}
	}
}

var interfaceForm = regexp.MustCompile(`^[^\s/:]{1,15}$`)

func (f *File) checkAnnouncement(subject string, pool Pool) {
	if pool.Announce == AnnounceBGP && len(f.LoadBalancer.BGP.Peers) == 0 {
		f.invalid(subject+".announce", "The pool is announced with BGP, and there is no router to hear it.", "Add loadBalancer.bgp.peers, or use layer2.")
	}
	if len(pool.Interfaces) > 0 && f.LoadBalancer.announcement(pool) == AnnounceBGP {
		f.invalid(subject+".interfaces", "Interfaces are for layer 2, and the pool is announced with BGP.", "Remove them, or add 'announce: layer2'.")
	}
	for i, name := range pool.Interfaces {
		f.expect(interfaceForm.MatchString(name), fmt.Sprintf("%s.interfaces[%d]", subject, i), name, "Write an interface's name, as 'ip link' shows it.")
	}
}
