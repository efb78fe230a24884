package host

import (
	"context"
	"net"
	"os/exec"
	"testing"
	"time"
)

// A host that was wiped still gets the cluster's gossip and VXLAN packets, on the ports that the probes listen on.
func TestStrayDatagramsHideNoAnswer(t *testing.T) {
	if _, err := exec.LookPath("systemd-socket-activate"); err != nil {
		t.Skip(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	prober := connect(t, workingLogin(t)).Prober(ctx)
	defer prober.Close()
	free := must(net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	port := free.LocalAddr().(*net.UDPAddr).AddrPort()
	free.Close()
	if err := prober.Listen(ctx, "udp", port.Port()); err != nil {
		t.Fatal(err)
	}
	for _, stray := range []string{"gossip", "\x08\x00\xff\xfe\n\x00\xc3", ""} {
		// In one datagram, so that the stray bytes have come once the payload has.
		payload, arrived := prober.Expect(1400)
		if err := prober.Send(port, append(payload, stray...)); err != nil {
			t.Fatal(err)
		}
		if err := arrived(ctx); err != nil {
			t.Fatalf("the payload before %q: %v", stray, err)
		}
		if _, err := prober.ClockOffset(ctx); err != nil {
			t.Fatalf("the answer after %q: %v", stray, err)
		}
	}
}
