package distro

import (
	"fmt"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// Drift is how the file differs from what a control-plane member was set up with.
type Drift struct {
	// Any is true when it differs at all, Restarts when components must restart for it, and Endpoint when that moves.
	Any, Restarts, Endpoint bool
	Fixed                   []Fixed
}

// Fixed is a change that a live cluster cannot make, or a setting that no cluster can have.
type Fixed struct {
	// Subject is a path into the cluster file, and Reason a sentence.
	Subject, Reason string
}

// Fix adds to Fixed, if changed is true.
func (d *Drift) Fix(changed bool, subject, format string, args ...any) {
	if changed {
		d.Fixed = append(d.Fixed, Fixed{Subject: subject, Reason: fmt.Sprintf(format, args...)})
	}
}

// FixRanges takes the cluster's pod and service ranges, then the wanted ones.
func (d *Drift) FixRanges(pods, services, wantedPods, wantedServices string) {
	d.Fix(pods != wantedPods, "network.podCIDR", "The pod range is %s, and cannot change: every node and pod has its addresses from it.", pods)
	d.Fix(services != wantedServices, "network.serviceCIDR",
		"The service range is %s, and cannot change: Services and certificates have their addresses from it.", services)
}

// FixPort takes the port of the API servers, or 0.
func (d *Drift) FixPort(file *spec.Cluster, port int) {
	d.Fix(port != 0 && port != file.APIPort(), "controlPlane.endpoint",
		"The API servers listen on port %d, and that cannot change: every node would lose them.", port)
}

// FixEndpoint lets the endpoint move only from none or a host's own address, which goes on working while the nodes move.
func (d *Drift) FixEndpoint(file *spec.Cluster, was spec.Endpoint) {
	d.Fix(d.Endpoint && was.Host != "" && !file.IsControlPlaneAddress(was.Address()), "controlPlane.endpoint",
		"The endpoint is %s. It can move only away from a host's own address, as every node would else lose the API.", was)
}
