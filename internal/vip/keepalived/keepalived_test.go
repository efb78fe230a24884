package keepalived

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model/modeltest"
	"github.com/slipway-k8s/slipway/internal/vip"
)

func TestPeersMeetOnTheVIPsSegment(t *testing.T) {
	_, cluster := modeltest.New(t, "")
	cluster.ControlPlane.VIPAddress = netip.MustParseAddr("192.168.5.250")
	for i, address := range []string{"192.168.5.1/24", "192.168.5.2/24", "192.168.5.3/24"} {
		found := &cluster.Nodes[i].Facts
		// The VIP's holder has it too, and must not take it for its own.
		found.Addresses = append(found.Addresses, facts.Address{Interface: "bond0", Prefix: netip.MustParsePrefix("192.168.5.250/32")},
			facts.Address{Interface: "bond0", Prefix: netip.MustParsePrefix(address)})
	}
	got := strings.Join(strings.Fields(config(vip.SeatOf(cluster, cluster.Nodes[1], "", ""))), " ")
	for _, want := range []string{"interface bond0 virtual_router_id 250",
		"unicast_src_ip 192.168.5.2 check_unicast_src unicast_peer { 192.168.5.1 192.168.5.3 }", "{ 192.168.5.250/32 }"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from %s", want, got)
		}
	}
}

func TestALoneHostBelievesNobody(t *testing.T) {
	got := strings.Join(strings.Fields(config(vip.Seat{Own: "10.0.0.11"})), " ")
	if want := "unicast_src_ip 10.0.0.11 check_unicast_src unicast_peer { 224.0.0.18 }"; !strings.Contains(got, want) {
		t.Errorf("%q is missing from %s", want, got)
	}
}
