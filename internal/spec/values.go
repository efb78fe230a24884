package spec

import (
	"fmt"
	"net/netip"
)

// Version is a release number.
type Version struct {
	Major, Minor, Patch int
	// Suffix is what follows the numbers, such as +k3s1.
	Suffix string
}

// IsZero reports whether no version was given.
func (v Version) IsZero() bool { return v == Version{} }

// String has no leading v.
func (v Version) String() string {
	return fmt.Sprintf("%d.%d.%d%s", v.Major, v.Minor, v.Patch, v.Suffix)
}

// Endpoint is an address or DNS name with a port.
type Endpoint struct {
	Host string
	Port int
}

// Range is a run of addresses, both ends included.
type Range struct {
	First, Last netip.Addr
}

// String is the form first-last, which MetalLB takes too.
func (r Range) String() string { return r.First.String() + "-" + r.Last.String() }

// Contains reports whether a lies in the range.
func (r Range) Contains(a netip.Addr) bool { return r.First.Compare(a) <= 0 && a.Compare(r.Last) <= 0 }

// Taint keeps pods off a node.
type Taint struct {
	Key, Value, Effect string
}
