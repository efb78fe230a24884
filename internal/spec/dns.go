package spec

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/slicesx"
)

// DNS configures how pods resolve names outside the cluster.
type DNS struct {
	// Forward sends the queries for some zones to name servers of their own.
	Forward []Forward `json:"forward,omitempty"`
}

// Forward is a zone with its name servers.
type Forward struct {
	// Zone is a domain with all names below it. A single dot stands for every name outside the cluster.
	Zone string `json:"zone"`
	// To are the name servers' IPv4 addresses, each with a port unless that is 53.
	To []NameServer `json:"to"`
}

// RootZone has every name.
const RootZone = "."

// CoreDNS does not start with more servers for one zone.
const maxZones, maxNameServers = 100, 15

// NameServer is written as an IPv4 address, with a port unless that is 53.
type NameServer struct{ netip.AddrPort }

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *NameServer) UnmarshalText(text []byte) error {
	written := string(text)
	if !strings.Contains(written, ":") {
		written += ":53"
	}
	parsed, err := netip.ParseAddrPort(written)
	if err != nil || !parsed.Addr().Is4() || parsed.Port() == 0 {
		return errors.New("write an IPv4 address such as 192.168.64.2, or one with a port such as 192.168.64.2:5353")
	}
	n.AddrPort = parsed
	return nil
}

// Servers are the name servers as address:port.
func (f Forward) Servers() []string { return slicesx.Map(f.To, NameServer.String) }

func foldZone(zone string) string {
	if zone == RootZone {
		return zone
	}
	return strings.TrimSuffix(strings.ToLower(zone), ".")
}

func (f *File) checkDNS() {
	if zones := len(f.DNS.Forward); zones > maxZones {
		f.invalid("dns.forward", fmt.Sprintf("There are %d zones, and the limit is %d.", zones, maxZones), "Forward a zone that is above several of them.")
		return
	}
	for i, forward := range f.DNS.Forward {
		subject := fmt.Sprintf("dns.forward[%d]", i)
		f.expect(isZone(forward.Zone), subject+".zone", forward.Zone, `Write a domain such as corp.example or 64.168.192.in-addr.arpa, or "." for all.`)
		if forward.Zone != "" && slices.ContainsFunc(f.DNS.Forward[:i], func(other Forward) bool { return other.Zone == forward.Zone }) {
			f.invalid(subject+".zone", fmt.Sprintf("The zone %s is listed twice.", quote(forward.Zone)), "List all its servers in one entry.")
		}
		if count := len(forward.To); forward.To != nil && count == 0 || count > maxNameServers {
			f.invalid(subject+".to", fmt.Sprintf("The zone has %d name servers.", count), fmt.Sprintf("Give it from 1 to %d.", maxNameServers))
		}
		for j, server := range forward.To {
			f.checkNameServer(fmt.Sprintf("%s.to[%d]", subject, j), server.Addr())
		}
	}
}

func isZone(zone string) bool {
	long := func(label string) bool { return len(label) > validation.DNS1123LabelMaxLength }
	return zone == RootZone || len(validation.IsDNS1123SubdomainWithUnderscore(zone)) == 0 && !digitsAndDots.MatchString(zone) &&
		!slices.ContainsFunc(strings.Split(zone, "."), long)
}

func (f *File) checkNameServer(subject string, address netip.Addr) {
	// The Service of the cluster's DNS has the tenth address.
	if services := f.Network.ServiceCIDR; address.IsLoopback() || address.IsUnspecified() ||
		services.IsValid() && address == AddressOf(NumberOf(services.Addr())+10) {
		f.invalid(subject, fmt.Sprintf("CoreDNS would forward to itself at %s.", address), "Write the name server's address on the LAN.")
	}
}
