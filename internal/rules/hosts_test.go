package rules

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/model/modeltest"
)

func TestHostRules(t *testing.T) {
	if findings := OnHosts(modeltest.New(t, "")); len(findings) > 0 {
		t.Fatalf("healthy hosts give %v", findings)
	}
	for _, c := range []struct {
		rule, says string
		plant      func(cp1, cp2 *model.Node)
	}{
		{"os-unsupported", "Alpine", func(_, n *model.Node) { n.Facts = facts.Host{System: "Alpine", Machine: "x86_64"} }},
		{"os-unsupported", "armv7l", func(_, n *model.Node) { n.Facts.Machine = "armv7l" }},
		{"address-not-on-host", "10.0.0.12/24 on eth0", func(_, n *model.Node) { n.Address = n.Address.Next() }},
		{"cgroup-v1", "1.36.4", func(_, n *model.Node) { n.Facts.CgroupV2 = false }},
		{"vip-off-subnet", "10.0.0.12/30", func(_, n *model.Node) { n.Facts.Addresses[0].Prefix = netip.PrefixFrom(n.Address, 30) }},
		{"cloned-identity", "machine ID of cp1", func(first, n *model.Node) { n.Facts.MachineID = first.Facts.MachineID }},
		{"duplicate-host", "cp1 and cp2", func(first, n *model.Node) {
			first.Facts.Addresses = append(first.Facts.Addresses, n.Facts.Addresses...)
			n.Facts = first.Facts
		}},
	} {
		file, cluster := modeltest.New(t, "")
		c.plant(&cluster.Nodes[0], &cluster.Nodes[1])
		if got := OnHosts(file, cluster); len(got) != 1 || got[0].Rule != c.rule || got[0].Line != 7 || !strings.Contains(got[0].Message, c.says) {
			t.Errorf("want %s on line 7 saying %q, got %v", c.rule, c.says, got)
		}
	}
}
