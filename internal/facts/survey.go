package facts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/slipway-k8s/slipway/internal/host"
)

const (
	osRelease     = "/etc/os-release"
	machineID     = "/etc/machine-id"
	productUUID   = "/sys/class/dmi/id/product_uuid"
	systemdMark   = "/run/systemd/system"
	cgroupV2Mark  = "/sys/fs/cgroup/cgroup.controllers"
	initStatus    = "/proc/1/status"
	memoryInfo    = "/proc/meminfo"
	swaps         = "/proc/swaps"
	runtimeConfig = "/etc/containerd/config.toml"
)

var questions = []host.Question{
	host.AskMachine, host.AskHostname, host.AskCores, host.AskContainer, host.AskLinks, host.AskRoutes, host.AskListeners, host.AskDisks, host.AskUnits,
	host.AskSwapAtBoot, host.AskKernel, host.AskSysctlsAtBoot, host.AskIPTables, host.AskRuntimeProxy, host.AskCNI, host.AskCNIConfig, host.AskKubeletSetting,
	host.AskResolvers, host.AskUnmanaged, host.AskFirewall, host.AskCertificates, host.AskSnapshots, host.AskData, host.AskPackages, host.AskForwardPolicy,
	host.AskRefusal, host.AskBareDisks, host.AskRuntimeUnit, host.AskSwapFlag,
}

// SwitchPath is where a kernel setting is read and written.
func SwitchPath(name string) string { return "/proc/sys/" + strings.ReplaceAll(name, ".", "/") }

// Survey looks at a machine.
func Survey(ctx context.Context, machine host.Reader) (Host, error) {
	if machine.Windows {
		return surveyWindows(ctx, machine)
	}
	paths := []string{osRelease, machineID, productUUID, systemdMark, cgroupV2Mark, initStatus, memoryInfo, swaps, runtimeConfig}
	for _, name := range Switches {
		paths = append(paths, SwitchPath(name))
	}
	files, answers, err := machine.Survey(ctx, paths, questions)
	if err != nil {
		return Host{}, err
	}
	return hostOf(files, answers)
}

func hostOf(files host.Texts, answers host.Answers) (found Host, err error) {
	release := func(key string) string { return strings.Trim(field(files[osRelease], key+"="), `"'`) }
	found = Host{
		Sight: OverSSH, System: release("PRETTY_NAME"),
		Release: Release{release("ID"), release("VERSION_ID"), release("ID_LIKE")}, Systemd: files.Has(systemdMark),
		Machine: strings.TrimSpace(answers[host.AskMachine]), Hostname: strings.TrimSpace(answers[host.AskHostname]),
	}
	if !found.Systemd {
		return found, nil
	}
	units := Units(answers[host.AskUnits])
	found.Kernel, found.Runtime = kernelOf(files, answers), runtimeOf(files, answers, units)
	if found.MachineID = strings.TrimSpace(files[machineID]); !found.SharedKernel {
		found.ProductUUID = strings.TrimSpace(files[productUUID])
	}
	found.Certificates = Certificates(answers[host.AskCertificates])
	for _, line := range lines(answers[host.AskSnapshots]) {
		if seconds, err := strconv.ParseInt(line, 10, 64); err == nil && time.Unix(seconds, 0).After(found.LastSnapshot) {
			found.LastSnapshot = time.Unix(seconds, 0)
		}
	}
	found.Network, err = networkOf(answers)
	found.DropsForwarded, found.KubernetesPackages = answers[host.AskForwardPolicy] != "", lines(answers[host.AskPackages])
	found.DataFolder, found.HoldsData = strings.TrimSuffix(field(answers[host.AskData], "What="), "/kubelet"), field(answers[host.AskData], "holds ") != ""
	found.BareDisks = lines(answers[host.AskBareDisks])
	found.ManagedByNM = strings.HasPrefix(found.Unmanaged, "active")
	_, sizeErr := fmt.Sscan(answers[host.AskCores]+" "+field(files[memoryInfo], "MemTotal:"), &found.Cores, &found.MemoryBytes)
	found.MemoryBytes <<= 10
	for line := range strings.Lines(answers[host.AskDisks]) {
		disk, diskErr := diskOf(line)
		found.Disks, sizeErr = append(found.Disks, disk), cmp.Or(sizeErr, diskErr)
	}
	if sizeErr != nil || len(found.Disks) == 0 {
		err = errors.Join(err, errors.New("nproc, /proc/meminfo or stat gave no number"))
	}
	return found, err
}

func diskOf(line string) (disk Disk, err error) {
	var block int64
	_, err = fmt.Sscan(line, &disk.Folder, &block, &disk.Bytes, &disk.FreeBytes, &disk.Inodes, &disk.FreeInodes)
	disk.Bytes, disk.FreeBytes = disk.Bytes*block, disk.FreeBytes*block
	return disk, err
}

// ExpectDataIn has Disks be the one that the data is about to go to.
func (h *Host) ExpectDataIn(ctx context.Context, machine host.Reader, folder string) error {
	if folder == "" || folder == h.DataFolder {
		return nil
	}
	line, err := machine.Disk(ctx, folder)
	disk, diskErr := diskOf(line)
	h.Disks = slices.Repeat([]Disk{disk}, len(h.Disks))
	return cmp.Or(err, diskErr)
}

// ExpectEtcdIn adds the disk of etcd's data, where that is not with the other data.
func (h *Host) ExpectEtcdIn(ctx context.Context, machine host.Reader, folder string) error {
	if h.EtcdFolder = folder; strings.HasPrefix(folder, "/var/lib/etcd") || strings.HasPrefix(folder, "/var/lib/rancher/") {
		return nil
	}
	line, err := machine.Disk(ctx, folder)
	disk, diskErr := diskOf(line)
	h.Disks = append(h.Disks, disk)
	return cmp.Or(err, diskErr)
}

// field is the rest of the last line that starts with prefix, as the last one wins in a configuration.
func field(text, prefix string) (value string) {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			value = strings.TrimSpace(rest)
		}
	}
	return value
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// Unit is what 'systemctl show' says of one unit.
type Unit string

// Units splits the output of 'systemctl show'.
func Units(text string) (units []Unit) {
	for block := range strings.SplitSeq(text, "\n\n") {
		units = append(units, Unit(block))
	}
	return units
}

// Get is the value of a property.
func (u Unit) Get(property string) string { return field(string(u), property+"=") }

func serviceOf(units []Unit, name string) Service {
	unit, _ := find(units, func(u Unit) bool { return u.Get("Id") == name+".service" })
	return Service{unit.Get("LoadState") == "loaded", unit.Get("ActiveState") == "active"}
}

func kernelOf(files host.Texts, answers host.Answers) Kernel {
	const capSysResource = 24
	capabilities, _ := strconv.ParseUint(field(files[initStatus], "CapBnd:"), 16, 64) // unknown counts as none
	container := strings.TrimSpace(answers[host.AskContainer])
	kernel := Kernel{
		CgroupV2: files.Has(cgroupV2Mark), SharedKernel: container != "", MayLowerOOMScore: capabilities&(1<<capSysResource) != 0,
		Features: map[string]Feature{}, Off: switchedOff(files), SwapAtBoot: lines(answers[host.AskSwapAtBoot]),
	}
	for _, line := range lines(answers[host.AskKernel]) {
		name, state, _ := strings.Cut(line, " ")
		if kernel.Features[name] = Feature(state); kernel.SharedKernel && kernel.Features[name] == Loadable {
			kernel.Features[name] = Missing
		}
	}
	if !kernel.SharedKernel {
		kernel.Swap = swapOf(files[swaps])
	}
	// Bridge filtering is on once its module is loaded, and forwarding is off until something turns it on.
	atBoot := "net.bridge.bridge-nf-call-iptables=1\n" + strings.NewReplacer(" ", "", "\t", "", "/", ".", "\n-", "\n").Replace(answers[host.AskSysctlsAtBoot])
	atBoot = strings.ReplaceAll(atBoot, "ipv4.conf.all.forwarding", "ipv4.ip_forward")
	kernel.OffAtBoot = slices.DeleteFunc(slices.Clone(Switches), func(name string) bool { return field(atBoot, name+"=") == "1" })
	kernel.SetAtBoot = setAtBoot(answers[host.AskSysctlsAtBoot])
	return kernel
}

// LimitsFile has the kernel's limits that Slipway raises. It is read first, so that every other file wins.
const LimitsFile = "/etc/sysctl.d/00-slipway.conf"

func setAtBoot(config string) (names []string) {
	var file string
	for _, line := range lines(config) {
		if strings.HasPrefix(line, "# /") && strings.HasSuffix(line, ".conf") {
			file = line[2:]
		} else if name, _, sets := strings.Cut(strings.TrimLeft(line, " \t-"), "="); sets && file != LimitsFile && !strings.ContainsAny(name, "#;") {
			names = append(names, strings.ReplaceAll(strings.TrimSpace(name), "/", "."))
		}
	}
	return names
}

func switchedOff(files host.Texts) []string {
	return slices.DeleteFunc(slices.Clone(Switches), func(name string) bool { return strings.TrimSpace(files[SwitchPath(name)]) == "1" })
}

func swapOf(table string) (devices []string) {
	for _, line := range lines(table) {
		if strings.HasPrefix(line, "/") {
			devices = append(devices, strings.Fields(line)[0])
		}
	}
	return devices
}

// containerdConfig has the runtime's plugin under one name in format 2, and another in later ones.
type containerdConfig struct {
	RuntimeFolders
	DisabledPlugins []string `toml:"disabled_plugins"`
	Plugins         map[string]struct {
		Containerd struct {
			Runtimes map[string]struct{ Options struct{ SystemdCgroup bool } }
		}
	}
}

type cniConfig struct {
	Type    string
	IPAM    *cniConfig
	Plugins []cniConfig
}

func (c *cniConfig) programs() (names []string) {
	if c == nil {
		return nil
	}
	if c.Type != "" {
		names = append(c.IPAM.programs(), c.Type)
	}
	for _, plugin := range c.Plugins {
		names = append(names, plugin.programs()...)
	}
	return names
}

func runtimeOf(files host.Texts, answers host.Answers, units []Unit) Runtime {
	kubelet := func(key string) string { return strings.Trim(field(answers[host.AskKubeletSetting], key+":"), `"'`) }
	proxy := strings.ToLower(answers[host.AskRuntimeProxy])
	found := Runtime{
		Containerd: serviceOf(units, "containerd"), Kubelet: serviceOf(units, "kubelet"), HasRuntimeConfig: files.Has(runtimeConfig),
		KubeletDriver: kubelet("cgroupDriver"), KubeletResolvConf: kubelet("resolvConf"), ClusterDomain: kubelet("clusterDomain"),
		KubeletAllowsSwap: kubelet("failSwapOn") == "false", KubeletAllowsCgroupV1: kubelet("failCgroupV1") == "false",
		Proxied: field(proxy, "http") != "", NoProxy: NoProxyList(field(proxy, "no_proxy=")),
		OwnNoProxy: NoProxyList(strings.Trim(field(proxy, "own:no_proxy="), `"`)),
	}
	found.SwapFlag, found.KubeletReserves = answers[host.AskSwapFlag] != "", strings.Contains(answers[host.AskKubeletSetting], "kubeReserved:")
	found.KubeletUnit, found.PasswordRejected = "kubelet", answers[host.AskRefusal] != ""
	for _, name := range []string{"k3s", "k3s-agent"} {
		if service := serviceOf(units, name); service.Exists && !found.Kubelet.Active {
			found.Kubelet, found.KubeletUnit = service, name
		}
	}
	unit, _ := find(units, func(u Unit) bool { return u.Get("Id") == found.KubeletUnit+".service" })
	found.KubeletStopsSwap = strings.Contains(string(unit), "swapoff")
	found.KubeletProgram, _, _ = strings.Cut(strings.TrimPrefix(unit.Get("ExecStart"), "{ path="), " ")
	// A file that does not parse has none of the right settings either.
	var config containerdConfig
	_ = toml.Unmarshal([]byte(files[runtimeConfig]), &config)
	found.RuntimeFolders, found.RuntimeUnit = config.RuntimeFolders, runtimeUnitOf(answers[host.AskRuntimeUnit])
	found.CRIDisabled = slices.ContainsFunc(config.DisabledPlugins, func(name string) bool { return slices.Contains(strings.Split(name, "."), "cri") })
	for _, plugin := range config.Plugins {
		for _, runtime := range plugin.Containerd.Runtimes {
			found.SystemdCgroup = found.SystemdCgroup || runtime.Options.SystemdCgroup
		}
	}
	for _, name := range lines(answers[host.AskCNI]) {
		if path.Dir(name) == "/opt/cni/bin" {
			found.CNIPrograms = append(found.CNIPrograms, path.Base(name))
		} else {
			found.CNIState = append(found.CNIState, name)
		}
	}
	var network cniConfig
	if json.Unmarshal([]byte(answers[host.AskCNIConfig]), &network) == nil {
		found.CNIPlugins = network.programs()
	}
	return found
}

// NoProxyList splits the value of NO_PROXY.
func NoProxyList(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
}
