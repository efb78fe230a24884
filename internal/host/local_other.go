//go:build !linux

package host

func newLocal() (Transport, error) {
	return nil, &ConnectError{"It is marked as local, and this machine does not run Linux.", "Take 'local' out of its entry, or run Slipway on that host."}
}
