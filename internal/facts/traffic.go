package facts

import (
	"net/netip"
	"time"
)

// Traffic is what probes found by sending real packets. It lists only what went wrong, and what could not be tried.
type Traffic struct {
	// Answers are the hardware addresses that answered ARP.
	Answers map[netip.Addr][]string
	Blocked []Blocked
	Narrow  []Narrow
	// Overlay is the pairs of nodes whose pods cannot talk.
	Overlay []Pair
	// NoDNS is the nodes from which the cluster's own names do not resolve.
	NoDNS []string
	// NoEndpoint is the nodes that cannot connect to the API's endpoint.
	NoEndpoint []string
	// Clocks is how far each node's clock is ahead of the observer's.
	Clocks  map[string]time.Duration
	Fsync   map[string]time.Duration
	Skipped []Skip
}

// FsyncLimit is the longest that etcd wants a synced write to take.
const FsyncLimit = 10 * time.Millisecond

// Pair is a direction between two nodes.
type Pair struct{ From, To string }

// Blocked is a port that one node cannot reach on another.
type Blocked struct {
	Pair
	// Port is as model.Port prints it.
	Port string
}

// Narrow is a path that drops full-size packets.
type Narrow struct {
	Pair
	// Sent and Passes are sizes in bytes. Both are 0 when only pods have seen it.
	Sent, Passes int
}

// Skip is something that could not be checked.
type Skip struct {
	Rules  []string `json:"rules"`
	Reason string   `json:"reason"`
}

// Skipping makes a Skip.
func Skipping(reason string, rules ...string) Skip { return Skip{rules, reason} }
