package model_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/model/modeltest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func rulesOf(t *testing.T, file string, index int, answer string, peers ...model.Peer) (text string) {
	_, cluster := modeltest.New(t, file)
	const plane, all = model.ControlPlane, model.Everyone
	cluster.Ports = []model.Port{
		model.TCP(6443, "", plane, all), model.TCP(2379, "", plane, plane), model.TCP(2380, "", plane, plane), model.TCP(10257, "", plane, model.Nobody),
		{Protocol: "udp", Number: 8472, On: all, From: all, Tunnel: true},
	}
	n := cluster.Nodes[index]
	n.Facts.Firewall = facts.FirewallOf(answer)
	for _, rule := range n.Facts.Firewall.Lacks(cluster.FirewallRules(n, peers)) {
		text += strings.TrimSpace(fmt.Sprintln(rule.Zone, rule.Text)) + "\n"
	}
	return text
}

func expect(t *testing.T, rules string, present, absent []string) {
	t.Helper()
	for _, part := range present {
		if !strings.Contains(rules, part) {
			t.Errorf("%q is missing from:\n%s", part, rules)
		}
	}
	for _, part := range absent {
		if strings.Contains(rules, part) {
			t.Errorf("%q is in:\n%s", part, rules)
		}
	}
}

func TestUFWOpensWhatEachRoleNeeds(t *testing.T) {
	const want = `allow 6443/tcp
allow from 10.0.0.12 to any port 2379,2380,10250,32766 proto tcp
allow from 10.0.0.12 to any port 8472,32767 proto udp
allow from 10.0.0.13 to any port 2379,2380,10250,32766 proto tcp
allow from 10.0.0.13 to any port 8472,32767 proto udp
allow from 10.0.0.21 to any port 10250,32766 proto tcp
allow from 10.0.0.21 to any port 8472,32767 proto udp
allow from 10.244.0.0/16 to any port 9,10250 proto tcp
allow from 10.244.0.0/16 to any port 32767 proto udp
route allow from 10.244.0.0/16
route allow to 10.244.0.0/16
`
	if got := rulesOf(t, "", 0, "ufw\n"); got != want {
		t.Errorf("got:\n%s", got)
	}
	expect(t, rulesOf(t, "", 3, "ufw\n", model.Peer{Address: netip.MustParseAddr("10.0.0.99"), Role: spec.RoleWorker}), []string{"10.0.0.99 to any port 8472"},
		[]string{"2379", "6443"})
}

func TestUFWRulesOfTheUsersAreNotOverwritten(t *testing.T) {
	const added = "ufw\n== added\nufw limit 6443/tcp comment 'my own'\nufw route deny log to 10.244.0.0/16\n"
	expect(t, rulesOf(t, "", 0, added), []string{"route allow from"}, []string{"6443", "route allow to"})
}

func TestIPVSTakesServicesTrafficIn(t *testing.T) {
	const file = "network: {proxyMode: ipvs}\nloadBalancer: {pools: [{name: lan, addresses: [10.0.0.99-10.0.0.104]}]}\n"
	expect(t, rulesOf(t, file, 3, "ufw\n"), []string{
		"allow 30000:32767/tcp\nallow 30000:32767/udp\nallow to 10.0.0.99\nallow to 10.0.0.100/30\nallow to 10.0.0.104\nallow from",
		"from 10.244.0.0/16 to 10.96.0.0/12\n",
	}, nil)
	for _, flag := range []string{"{name: service-node-port-range, value: 20000-22767}", `{value: "20000-22767", name: service-node-port-range}`} {
		patch := "kubernetes: {patches: {kubeadm: {apiServer: {extraArgs: [" + flag + "]}}}}"
		expect(t, rulesOf(t, file+patch, 3, "ufw\n"), []string{"allow 20000:22767/tcp"}, []string{"30000"})
	}
}

func TestFirewalldRulesGoToTheZoneThatSeesThem(t *testing.T) {
	const zones = `firewalld
== ledger
firewall-cmd --zone=trusted --remove-source=10.244.0.0/16 --remove-source=10.0.0.12
== default
public
== running
internal (active)
  interfaces: eth0
  sources:
trusted (active)
  sources: 10.244.0.0/16 10.0.0.12
work (active)
  sources: 10.0.0.16/28
== end
`
	expect(t, rulesOf(t, "", 0, zones), []string{
		"internal 6443/tcp", "work 6443/tcp", `internal rule family="ipv4" source address="10.0.0.12" port port="2379" protocol="tcp" accept`,
		`internal rule family="ipv4" source address="10.0.0.12" protocol value="112" accept`,
		`work rule family="ipv4" source address="10.0.0.21" port port="8472"`,
		`trusted rule priority="32767" family="ipv4" source address="10.244.0.0/16" reject` + "\ntrusted 10.244.0.0/16\n",
	}, []string{"public", `"10.0.0.21" port port="2379"`, "trusted 10.0.0"})
	// A pod range that the user has put in a zone stays as open as it is.
	expect(t, rulesOf(t, "", 0, strings.Replace(zones, " --remove-source=10.244.0.0/16", "", 1)), nil, []string{"reject"})
}

func TestCalicosRoutersAndUnknownPodNetworks(t *testing.T) {
	expect(t, rulesOf(t, "network: {cni: calico, calico: {encapsulation: none, bgp: {peers: [{address: 10.0.0.1, asn: 64500}]}}}", 3, "ufw\n"),
		[]string{"allow from 10.0.0.1 to any port 179 proto tcp"}, nil)
	expect(t, rulesOf(t, "network: {cni: none}", 3, "ufw\n"), []string{"10.0.0.11 to any port 179,4240,", "port 4789,6081,"}, []string{"2379"})
}
