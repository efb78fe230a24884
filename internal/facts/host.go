// Package facts surveys a host into plain data.
package facts

import (
	"context"
	"net/netip"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/host"
)

// Host is what Slipway knows of a Linux machine. Without systemd, only System and Machine are filled in.
type Host struct {
	// System is the name that the operating system gives itself.
	System string
	// Machine is the kernel's name for the architecture.
	Machine   string
	Systemd   bool
	MachineID string
	Addresses []host.Address
	CgroupV2  bool
	// SharedKernel is true in a container, where swap, modules and most kernel settings are another machine's.
	SharedKernel bool
	// MayLowerOOMScore is false without CAP_SYS_RESOURCE.
	MayLowerOOMScore bool
	// ResolvConf lists the real name servers, where /etc/resolv.conf may name only a local stub.
	ResolvConf string
	// DiskBytes is the size of the kubelet's file system.
	DiskBytes int64
}

const (
	osRelease     = "/etc/os-release"
	machineID     = "/etc/machine-id"
	systemdMark   = "/run/systemd/system"
	cgroupV2Mark  = "/sys/fs/cgroup/cgroup.controllers"
	initStatus    = "/proc/1/status"
	resolvedPeers = "/run/systemd/resolve/resolv.conf"
)

// Survey looks at a machine.
func Survey(ctx context.Context, machine host.Reader) (found Host, err error) {
	files, err := machine.Read(ctx, osRelease, machineID, systemdMark, cgroupV2Mark, initStatus, resolvedPeers)
	if err != nil {
		return found, err
	}
	found = Host{System: strings.Trim(field(files[osRelease], "PRETTY_NAME="), `"'`), Systemd: files.Has(systemdMark)}
	if found.Machine, err = machine.Machine(ctx); err != nil || !found.Systemd {
		return found, err
	}
	found.MachineID, found.CgroupV2 = strings.TrimSpace(files[machineID]), files.Has(cgroupV2Mark)
	found.ResolvConf = "/etc/resolv.conf"
	if files.Has(resolvedPeers) {
		found.ResolvConf = resolvedPeers
	}
	if found.Addresses, err = machine.Addresses(ctx); err != nil {
		return found, err
	}
	if found.SharedKernel, err = machine.InContainer(ctx); err != nil {
		return found, err
	}
	const capSysResource = 24
	capabilities, err := strconv.ParseUint(field(files[initStatus], "CapBnd:"), 16, 64)
	if err != nil {
		return found, err
	}
	found.MayLowerOOMScore = capabilities&(1<<capSysResource) != 0
	found.DiskBytes, err = machine.DiskSize(ctx, "/var/lib/kubelet", "/var/lib")
	return found, err
}

// field is the rest of the first line that starts with prefix.
func field(text, prefix string) string {
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(line, prefix); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// Platform is empty for an architecture that Slipway does not support.
func (h Host) Platform() artifact.Platform {
	return map[string]artifact.Platform{"x86_64": "linux/amd64", "aarch64": "linux/arm64"}[h.Machine]
}

// Address finds one of the host's own addresses.
func (h Host) Address(address netip.Addr) (host.Address, bool) {
	return h.find(func(own netip.Prefix) bool { return own.Addr() == address })
}

// Segment finds the host's address on the subnet that holds another. A lone address, such as a VIP, is no subnet.
func (h Host) Segment(other netip.Addr) (host.Address, bool) {
	return h.find(func(own netip.Prefix) bool { return !own.IsSingleIP() && own.Contains(other) })
}

func (h Host) find(matches func(netip.Prefix) bool) (host.Address, bool) {
	for _, own := range h.Addresses {
		if matches(own.Prefix) {
			return own, true
		}
	}
	return host.Address{}, false
}
