package cluster

import (
	"context"
	"errors"
	"strings"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Sharing says whether hosts fetch artifacts from each other. The zero value is off.
type Sharing string

// ShareAuto is on where this machine's uplink is likely to be the limit: for many hosts, or for a few that are far away.
const (
	ShareAuto Sharing = "auto"
	shareOn   Sharing = "on"
	shareOff  Sharing = "off"
)

// MarshalText is for a flag.
func (s Sharing) MarshalText() ([]byte, error) { return []byte(s), nil }

// UnmarshalText is for a flag.
func (s *Sharing) UnmarshalText(text []byte) error {
	if *s = Sharing(strings.ToLower(string(text))); *s != ShareAuto && *s != shareOn && *s != shareOff {
		return errors.New("use auto, on or off")
	}
	return nil
}

func (s Sharing) suits(site *observe.Site, receivers state.Hosts) bool {
	near := receivers.Any(func(h *state.Host) bool { return site.Connection(h).Direct && onLocalSubnet(h.Address) })
	return len(receivers) > 1 && (s == shareOn || s == ShareAuto && (len(receivers) > 8 || !near))
}

// begin has the hosts share until end is called.
func (s Sharing) begin(ctx context.Context, site *observe.Site, receivers state.Hosts) (end func()) {
	var leaves []func()
	if s.suits(site, receivers) {
		swarm := host.NewSwarm(len(receivers))
		for _, h := range receivers {
			leaves = append(leaves, swarm.Join(ctx, site.Connection(h), h.Address))
		}
	}
	return func() { together(leaves...) }
}
