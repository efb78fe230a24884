// Package facts surveys a host or a live cluster into plain data.
package facts

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/artifact"
)

// Host is what Slipway knows of a machine. On a Linux without systemd, only System and Machine are filled in.
type Host struct {
	Sight Sight
	// System is the name that the operating system gives itself, and Release is its ID and version, such as debian 12.
	System  string
	Release Release
	// Machine is the kernel's name for the architecture.
	Machine, Hostname string
	Systemd           bool
	// ProductUUID is empty where the host has no firmware of its own.
	MachineID, ProductUUID string

	Cores       int
	MemoryBytes int64
	// Disks hold the data of the kubelet, containerd and etcd, in that order.
	Disks []Disk
	// DataFolder is where Slipway has put that data, if not in /var/lib. HoldsData is true when there is some.
	DataFolder string
	HoldsData  bool
	// EtcdFolder is where a control-plane host has etcd's data, or is to get it.
	EtcdFolder string
	// BareDisks are the mount points that hold nothing but lost+found.
	BareDisks []string
	// KubernetesPackages are those of upstream's that apt or rpm has installed.
	KubernetesPackages []string

	Network
	Kernel
	Runtime
	Windows      Windows
	Certificates []Certificate
	// LastSnapshot is the time of the newest scheduled snapshot, or of the schedule if that is later. It is zero with no schedule.
	LastSnapshot time.Time
}

// Sight is how much of a host was seen.
type Sight int

// A pod on the host's network sees its addresses, links, routes, resolvers, switches and swap.
const (
	Unseen Sight = iota
	FromPod
	OverSSH
)

// Disk is the file system that holds a folder. Inodes is 0 where there is no fixed number.
type Disk struct {
	Folder                               string
	Bytes, FreeBytes, Inodes, FreeInodes int64
}

// Network is a host's place on its networks.
type Network struct {
	Links []Link
	// Addresses are the global IPv4 addresses of all links.
	Addresses []Address
	Routes    []Route
	Listeners []Listener
	// Resolvers are the name servers in each file that lists some.
	Resolvers map[string][]netip.Addr
	// SplitIPTables is true when the legacy and the nft back end both hold rules.
	SplitIPTables bool
	// DropsForwarded is true when iptables drops what no rule accepts, as Docker has it.
	DropsForwarded bool
	Firewall       Firewall
	// ManagedByNM is true when NetworkManager runs. Unmanaged is what it is told to leave alone.
	ManagedByNM bool
	Unmanaged   string
}

// Link is a network interface.
type Link struct {
	Name, MAC string
	// Kind is empty for a physical one.
	Kind string
	MTU  int
	// VNI and Port are set on a VXLAN device.
	VNI, Port int
}

// Address is one address of an interface, with its subnet's mask.
type Address struct {
	Interface string
	Prefix    netip.Prefix
	// Leased is true for one from DHCP.
	Leased bool
}

// Route is one route of the main table.
type Route struct {
	To        netip.Prefix
	Gateway   netip.Addr
	Interface string
}

// Listener is a socket that waits for connections or datagrams. Process is empty for the kernel's own.
type Listener struct {
	Protocol string
	// Address is not valid for one that listens on all.
	Address netip.Addr
	Port    uint16
	Process string
}

// Feature is how a kernel has a module or controller.
type Feature string

// What is built in counts as Present.
const (
	Present  Feature = "present"
	Loadable Feature = "loadable"
	Missing  Feature = "missing"
)

// Kernel is what a host's kernel offers, and how it is set.
type Kernel struct {
	CgroupV2 bool
	// SharedKernel is true in a container, where swap, modules and most kernel settings are another machine's.
	SharedKernel bool
	// MayLowerOOMScore is false without CAP_SYS_RESOURCE.
	MayLowerOOMScore bool
	Features         map[string]Feature
	// Off are the Switches that are off now, and OffAtBoot those that would be after a reboot.
	Off, OffAtBoot []string
	// SetAtBoot names the kernel settings that files other than Slipway's limits set.
	SetAtBoot []string
	// Swap is the devices in use, and SwapAtBoot what would turn one on.
	Swap, SwapAtBoot []string
}

// Switches are the kernel settings without which pods cannot talk.
var Switches = []string{"net.ipv4.ip_forward", "net.bridge.bridge-nf-call-iptables"}

// Runtime is the state of containerd and the kubelet.
type Runtime struct {
	Containerd, Kubelet Service
	// KubeletUnit names the service that has the kubelet, which may be k3s's.
	KubeletUnit string
	// PasswordRejected is true while k3s's servers take the host for another of its name.
	PasswordRejected bool
	// HasRuntimeConfig is true when containerd has a configuration file, which the next two are from.
	HasRuntimeConfig, CRIDisabled, SystemdCgroup bool
	// RuntimeFolders are where that file keeps containerd's data, and RuntimeUnit is what others have put in its unit.
	RuntimeFolders RuntimeFolders
	RuntimeUnit    RuntimeUnit
	// Proxied is true when containerd starts with a proxy. NoProxy is the exceptions that come with it, and OwnNoProxy those that Slipway puts in their place.
	Proxied             bool
	NoProxy, OwnNoProxy []string
	// KubeletDriver and KubeletResolvConf are empty until the kubelet has a configuration.
	KubeletDriver, KubeletResolvConf string
	ClusterDomain                    string
	KubeletAllowsSwap                bool
	KubeletAllowsCgroupV1            bool
	// SwapFlag is true when the user's own flags let the kubelet run with swap, and KubeletReserves when its configuration has kubeReserved.
	SwapFlag, KubeletReserves bool
	// KubeletProgram is the path that its unit starts.
	KubeletProgram string
	// KubeletStopsSwap is true when its unit turns swap off first.
	KubeletStopsSwap bool
	// CNIPrograms are names. CNIState is the paths of network configurations and address leases.
	CNIPrograms, CNIState []string
	// CNIPlugins are the programs that the first network configuration runs.
	CNIPlugins []string
}

// PodNetworkState is CNIState without the networks of other container engines.
func (r Runtime) PodNetworkState() []string {
	return slices.DeleteFunc(slices.Clone(r.CNIState), func(path string) bool { return strings.Contains(path, "podman") || strings.Contains(path, "nerdctl") })
}

// Service is a systemd service.
type Service struct{ Exists, Active bool }

// Platform is empty for an architecture, or a release of Windows, that Slipway does not support.
func (h Host) Platform() artifact.Platform {
	for _, release := range artifact.WindowsReleases {
		if release.Build == h.Windows.Build && h.Machine == "AMD64" {
			return artifact.WindowsPlatform(release.Build)
		}
	}
	return map[string]artifact.Platform{"x86_64": "linux/amd64", "aarch64": "linux/arm64"}[h.Machine]
}

// ShortName is the host's name as a node would have it.
func (h Host) ShortName() string {
	name, _, _ := strings.Cut(strings.ToLower(h.Hostname), ".")
	return name
}

// MainAddress is the one by which the host was reached if that is its own, else the one towards its gateway. The host must have one.
func (n Network) MainAddress(reached string) netip.Addr {
	typed, _ := netip.ParseAddr(reached) // it may be a name
	own, _ := n.Address(typed)
	routed, _ := n.Segment(n.DefaultRoute().Gateway)
	return cmp.Or(own, routed, n.Addresses[0]).Prefix.Addr()
}

// Address finds one of the host's own addresses.
func (n Network) Address(address netip.Addr) (Address, bool) {
	return find(n.Addresses, func(own Address) bool { return own.Prefix.Addr() == address })
}

// Segment finds the host's address on the subnet that holds another. A lone address, such as a VIP, is no subnet.
func (n Network) Segment(other netip.Addr) (Address, bool) {
	return find(n.Addresses, func(own Address) bool { return !own.Prefix.IsSingleIP() && own.Prefix.Contains(other) })
}

// LinkOf is the link that has an address, or the zero Link.
func (n Network) LinkOf(address netip.Addr) Link {
	own, _ := n.Address(address)
	link, _ := find(n.Links, func(l Link) bool { return l.Name == own.Interface })
	return link
}

// DefaultRoute is the zero Route on a host that has none.
func (n Network) DefaultRoute() Route {
	route, _ := find(n.Routes, func(r Route) bool { return r.To.Bits() == 0 })
	return route
}

// Listener finds what holds a port.
func (n Network) Listener(protocol string, port uint16) (Listener, bool) {
	return find(n.Listeners, func(l Listener) bool { return l.Protocol == protocol && l.Port == port })
}

// Serves reports whether something accepts TCP connections at an address.
func (n Network) Serves(at netip.AddrPort) bool {
	return slices.ContainsFunc(n.Listeners, func(l Listener) bool {
		return l.Protocol == "tcp" && l.Port == at.Port() && (!l.Address.IsValid() || l.Address == at.Addr())
	})
}

// Overlay is the host's own address in the pod range, on its tunnel if it has one. It is not valid before the pod network runs.
func (n Network) Overlay(pods netip.Prefix) (address netip.Addr, link Link) {
	for _, own := range n.Addresses {
		if found := own.Prefix.Addr(); pods.Contains(found) && link.VNI == 0 {
			address, link = found, n.LinkOf(found)
		}
	}
	return address, link
}

// VXLANOverhead is what VXLAN adds to each packet.
const VXLANOverhead = 50

func find[Item any](items []Item, matches func(Item) bool) (found Item, ok bool) {
	if index := slices.IndexFunc(items, matches); index >= 0 {
		return items[index], true
	}
	return found, false
}

// LacksExtraModules is true on a RHEL 10, or one of its kin, that was installed without the package kernel-modules-extra.
func (h Host) LacksExtraModules() bool {
	major, _, _ := strings.Cut(h.Release.Version, ".")
	number, _ := strconv.Atoi(major) // a rolling release has none
	return h.Release.Family() == RedHat && number >= 10 && !h.SharedKernel && h.Features["br_netfilter"] == Missing
}
