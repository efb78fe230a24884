package agent

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/capi/api"
)

func TestAClaimIsAFileOfOneHost(t *testing.T) {
	settings := Settings{Name: "a", Address: netip.MustParseAddr("192.0.2.7"), Waive: []string{"cgroup-v1"}}
	for claim, want := range map[*api.Claim]string{
		nil:                           "worker 10.244.0.0/16 :6443 6443 [cidr-overlap cgroup-v1]",
		{Endpoint: "192.0.2.10:6443"}: "worker 10.244.0.0/16 192.0.2.10:6443 6443 [cgroup-v1]",
		{ControlPlane: true, Endpoint: "api.example.test:8443", PodCIDR: "10.50.0.0/16"}: "control-plane 10.50.0.0/16 api.example.test:8443 8443 [cgroup-v1]",
	} {
		file, err := settings.File(claim)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.TrimSpace(fmt.Sprintln(file.Hosts[0].Role, file.Network.PodCIDR, file.ControlPlane.Endpoint, file.APIPort(),
			file.Waive)); got != want {
			t.Errorf("got %s, not %s", got, want)
		}
	}
}
