package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/model/modeltest"
)

func TestBlankHostsNeverOutvoteData(t *testing.T) {
	file, _ := modeltest.New(t, "")
	// One letter for each of cp1, cp2, cp3 and w1.
	kinds := map[rune]func(*distro.Membership){
		'.': func(m *distro.Membership) { *m = distro.Membership{} },
		'm': func(*distro.Membership) {},
		'b': func(m *distro.Membership) { m.CA = "bbbb" },
		'o': func(m *distro.Membership) { m.Record.Cluster = "other" },
		'r': func(m *distro.Membership) { m.Record.Node = "renamed" },
		'j': func(m *distro.Membership) { m.State = distro.Unfinished },
		'f': func(m *distro.Membership) { m.State, m.Record.RanInit = distro.Unfinished, true },
		'x': func(m *distro.Membership) {
			*m = distro.Membership{State: distro.Foreign, Traces: []string{"/var/lib/etcd/member"}}
		},
	}
	for hosts, want := range map[string]string{
		"....": "", "mmmm": "", ".m.m": "", "mj..": "", "f...": "",
		"...m": "makes no new cluster", ".j..": "makes no new cluster", "f..m": "makes no new cluster",
		"mmbm": "the CA aaaa is on cp1, cp2, w1; the CA bbbb is on cp3",
		"...o": `w1 belongs to the cluster "other"`,
		"mrmm": "joined as the control-plane renamed",
		"..x.": "cp3 holds a Kubernetes that Slipway did not make: /var/lib/etcd/member",
	} {
		held := make([]distro.Membership, len(hosts))
		for i, kind := range hosts {
			entry := file.Hosts[i]
			held[i] = distro.Membership{State: distro.Member, CA: "aaaa",
				Record: distro.Record{Cluster: file.Name, Node: entry.Name, Address: entry.Address, Role: entry.Role}}
			kinds[kind](&held[i])
		}
		if got := OnMemberships(file, held); got.HasError() != (want != "") || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s: want %q, got %v", hosts, want, got)
		}
	}
}
