package lab

import (
	"context"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// outsideNameServers are those of dns.forward that the cluster does not run itself.
func outsideNameServers(cluster *spec.Cluster, taken []spec.Range) (servers []netip.AddrPort) {
	for _, forward := range cluster.DNS.Forward {
		for _, server := range forward.To {
			address := server.Addr()
			inside := cluster.Network.PodCIDR.Contains(address) || cluster.Network.ServiceCIDR.Contains(address) ||
				slices.ContainsFunc(taken, func(r spec.Range) bool { return r.Contains(address) })
			if !inside && !slices.Contains(servers, server.AddrPort) {
				servers = append(servers, server.AddrPort)
			}
		}
	}
	return servers
}

// playNameServer answers each query with NXDOMAIN, until ctx ends.
func playNameServer(ctx context.Context, address netip.AddrPort) error {
	socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(address))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	go func() {
		packet := make([]byte, 1500)
		for {
			size, client, err := socket.ReadFromUDPAddrPort(packet)
			if err != nil {
				return
			}
			var message dnsmessage.Message
			if message.Unpack(packet[:size]) != nil || message.Response {
				continue
			}
			message.Response, message.RCode = true, dnsmessage.RCodeNameError
			if answer, err := message.Pack(); err == nil {
				_, _ = socket.WriteToUDPAddrPort(answer, client) // the client asks again
			}
		}
	}()
	return nil
}
