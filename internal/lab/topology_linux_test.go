package lab

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/spec"
)

func TestTopology(t *testing.T) {
	for _, c := range []struct{ first, second, more, want string }{
		{"10.0.0.1", "10.0.0.2", "loadBalancer: {pools: [{name: p, addresses: [10.0.0.3-10.0.0.9]}]}", "[10.0.0.10/24]"},
		{"10.0.0.5", "10.0.3.5", "", "[10.0.0.1/22]"},
		{"10.0.0.5", "10.0.0.255", "", "[10.0.0.1/23]"},
		{"10.0.0.5", "192.168.1.5", "", "[10.0.0.1/24 192.168.1.1/24]"},
		{"10.0.0.5", "10.0.2.5", "network: {podCIDR: 10.0.1.0/24}", "[10.0.0.1/24 10.0.2.1/24]"},
		{"10.0.0.5", "10.0.0.6", "controlPlane: {endpoint: 'api.test:443'}", "10.0.0.1 api.test\n &{10.0.0.1:443 [10.0.0.5:6443 10.0.0.6:6443]}"},
		{"10.0.0.5", "10.0.0.6", "loadBalancer: {pools: [{name: p, addresses: [10.0.0.1-10.0.0.254]}]}", "leaves no address"},
		{"10.0.0.5", "10.0.0.6", "dns: {forward: [{zone: a, to: [10.0.0.2, 10.0.0.5]}, {zone: b, to: [10.0.0.2, 10.96.0.53]}]}", " [10.0.0.2:53]"},
	} {
		file := spec.Parse("", fmt.Appendf(nil, "hosts: [{name: a, address: %s, role: control-plane}, {name: b, address: %s, role: control-plane}]\n%s",
			c.first, c.second, c.more))
		topology, err := topologyOf(&file.Cluster)
		if got := fmt.Sprintln(topology.Gateways, topology.hostsLine(), topology.Balancer, topology.NameServers, err); !strings.Contains(got, c.want) {
			t.Errorf("%v gave %s", c, got)
		}
	}
}
