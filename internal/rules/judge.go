package rules

import (
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
)

// judge is a function that looks for a rule's fault. Its scope says which of input, host and site it has.
type judge struct {
	scope scope
	// names are the rules that go unchecked when it cannot run. The first is the one that lists it.
	names []string
	input func(Input) Findings
	host  func(Site, model.Node) verdict
	site  func(Site) Findings
	// sight is how well a host must have been seen, and kinds are those of the API that must have been read.
	sight facts.Sight
	kinds []string
}

type scope int

const (
	fileScope scope = iota
	manifestScope
	objectScope
	linuxScope
	windowsScope
	siteScope
	liveScope
	liveWindowsScope
)

// onFile is for the cluster file, whose broken values are left at zero.
func onFile(f func(Input) Findings) judge { return judge{scope: fileScope, input: f} }

// onManifests is for what the API would have refused or settled.
func onManifests(f func(Input) Findings) judge { return judge{scope: manifestScope, input: f} }

// onObjects is for manifests and a live cluster's objects alike.
func onObjects(f func(Input) Findings) judge { return judge{scope: objectScope, input: f} }

// onLinux and onWindows are for one host at a time.
func onLinux(f func(Site, model.Node) verdict, sight facts.Sight) judge {
	return judge{scope: linuxScope, host: f, sight: sight}
}

func onWindows(f func(Site, model.Node) verdict) judge {
	return judge{scope: windowsScope, host: f, sight: facts.OverSSH}
}

// acrossHosts compares hosts with each other, and with what the probes found.
func acrossHosts(f func(Site) Findings) judge { return judge{scope: siteScope, site: f} }

// onLive is for a running cluster, and onLiveWindows for one with such nodes.
func onLive(f func(Site) Findings, kinds ...string) judge {
	return judge{scope: liveScope, site: f, kinds: kinds}
}

func onLiveWindows(f func(Site) Findings, kinds ...string) judge {
	return judge{scope: liveWindowsScope, site: f, kinds: kinds}
}

// also names the other rules whose faults it finds.
func (j judge) also(names ...string) judge {
	j.names = names
	return j
}
