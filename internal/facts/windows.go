package facts

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Windows is what only such a host has. It is zero for Linux.
type Windows struct {
	// Build is 20348 for Server 2022. Server is false for a desktop.
	Build  int
	Server bool
	// Drive is the system's.
	Drive string
	// Features are the optional ones that are on, or will be after a reboot.
	Features      []string
	RebootPending bool
	// Roles are those of routingRoles that are installed, or will be after a reboot. RoutingRuns is true while their service does.
	Roles       []string
	RoutingRuns bool
	// Services are those of WindowsServices that it has.
	Services []WindowsService
	Networks []HNSNetwork
	// ClockOffset is how far its clock is ahead of this machine's at the least, or behind it when negative.
	ClockOffset time.Duration `json:"-"`
}

// WindowsService runs when its program does.
type WindowsService struct {
	Name, Command string
	Running       bool
}

// IsOwn is true for one that Slipway has set up.
func (s WindowsService) IsOwn() bool { return strings.Contains(s.Command, "slipway-service.exe") }

// HNSNetwork is a network of the Host Networking Service.
type HNSNetwork = host.HNSNetwork

// CalicoProxyService runs kube-proxy beside Calico, whose pod deletes a service named kube-proxy whenever it starts.
const CalicoProxyService = "slipway-kube-proxy"

// WindowsServices are those of a node, each before those that it needs.
var WindowsServices = []string{CalicoProxyService, "kube-proxy", "flanneld", "kubelet", "containerd"}

// PodNetworks matches the names of the HNS networks that pod networks make.
var PodNetworks = regexp.MustCompile(`^(flannel\.[0-9]+|cbr0|vxlan0|Calico|External)$`)

// Service is the zero one for a name that the host does not have.
func (w Windows) Service(name string) WindowsService {
	service, _ := find(w.Services, func(s WindowsService) bool { return strings.EqualFold(s.Name, name) })
	return service
}

// MissingFeatures are those that pods need and that are off. Hyper-V is for its virtual switch.
func (w Windows) MissingFeatures() []string {
	return slices.DeleteFunc([]string{"Containers", "Microsoft-Hyper-V"}, func(name string) bool { return slices.Contains(w.Features, name) })
}

// routingRoles are Routing and Remote Access with its cmdlets, by Server Manager's names.
var routingRoles = []string{"RemoteAccess", "RSAT-RemoteAccess-PowerShell", "Routing"}

// NeedsWindowsRouting is true where Windows nodes learn the routes to pods over BGP.
func NeedsWindowsRouting(network spec.Network) bool {
	return network.CNI == spec.CNICalico && network.Calico.Encapsulation == spec.CalicoNone
}

// MissingRoles are those that a pod network needs and that are not installed.
func (w Windows) MissingRoles(network spec.Network) []string {
	if !NeedsWindowsRouting(network) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(routingRoles), func(name string) bool { return slices.Contains(w.Roles, name) })
}

// windowsSurvey is the answer of survey.ps1.
type windowsSurvey struct {
	Windows
	Caption, Hostname, Machine, UUID, Certificates string
	Cores                                          int
	MemoryKiB, DiskBytes, FreeBytes, Clock         int64
	Adapters, Interfaces                           []Link
	Addresses                                      []Address
	Routes                                         []Route
	Listeners                                      []Listener
}

func surveyWindows(ctx context.Context, machine host.Reader) (Host, error) {
	asked := time.Now()
	answer, err := machine.SurveyWindows(ctx)
	if err != nil {
		return Host{}, err
	}
	var s windowsSurvey
	if err := json.Unmarshal(answer, &s); err != nil {
		return Host{}, fmt.Errorf("read the survey: %w", err)
	}
	s.ClockOffset = max(time.Until(time.UnixMilli(s.Clock)), min(0, time.UnixMilli(s.Clock).Sub(asked)))
	found := Host{
		Sight: OverSSH, System: s.Caption, Machine: s.Machine, Hostname: s.Hostname, ProductUUID: strings.ToLower(s.UUID),
		Cores: s.Cores, MemoryBytes: s.MemoryKiB << 10,
		Disks: []Disk{{Folder: "C:", Bytes: s.DiskBytes, FreeBytes: s.FreeBytes}}, Windows: s.Windows,
		Network: s.network(), Certificates: Certificates(s.Certificates),
	}
	stateOf := func(name string) Service { return Service{s.Service(name).Name != "", s.Service(name).Running} }
	found.Containerd, found.Kubelet = stateOf("containerd"), stateOf("kubelet")
	return found, nil
}

// A virtual switch takes an adapter's address to an interface with its name in this form, in every language.
var switched = regexp.MustCompile(`^vEthernet \((.*)\)$`)

// AdapterOf is the name of the adapter behind an interface.
func AdapterOf(name string) string { return switched.ReplaceAllString(name, "$1") }

func (s windowsSurvey) network() (n Network) {
	for _, link := range s.Interfaces {
		adapter, _ := find(s.Adapters, func(a Link) bool { return a.Name == link.Name })
		// The switch's MTU is the pod network's own doing.
		if link.MAC = strings.ToLower(strings.ReplaceAll(adapter.MAC, "-", ":")); switched.MatchString(link.Name) {
			link.MTU = 0
		}
		n.Links = append(n.Links, link)
	}
	n.Addresses = slices.DeleteFunc(s.Addresses, func(a Address) bool { return !a.Prefix.Addr().IsGlobalUnicast() })
	// Windows lists a route for each of its own addresses, for broadcast and for multicast.
	for _, route := range s.Routes {
		if route.Gateway.IsUnspecified() {
			route.Gateway = netip.Addr{}
		}
		if route.To.Bits() == 0 || route.To.Addr().IsGlobalUnicast() && (route.Gateway.IsValid() || !route.To.IsSingleIP()) {
			n.Routes = append(n.Routes, route)
		}
	}
	for _, listener := range s.Listeners {
		if listener.Address.IsUnspecified() {
			listener.Address = netip.Addr{}
		}
		n.Listeners = append(n.Listeners, listener)
	}
	return n
}

// PlainWindows is Plain for a Server 2022 that has its features.
func PlainWindows(name string, address netip.Prefix) Host {
	plain := Plain(name, address)
	plain.System, plain.Machine, plain.Systemd, plain.Kernel = "Windows Server", "AMD64", false, Kernel{}
	plain.Links[0].Name, plain.Addresses[0].Interface = "Ethernet", "Ethernet"
	plain.Windows = Windows{Build: 20348, Server: true, Drive: "C:", Features: Windows{}.MissingFeatures()}
	return plain
}
