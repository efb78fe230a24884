package lab

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// VM is what a twin that boots its own kernel is made of.
type VM struct {
	// QEMU is the program's path, as the lab's processes have no PATH.
	QEMU string `json:"qemu"`
	Arch Arch   `json:"arch"`
	// Image is a cloud image. Without one, the twin has the lab's Debian.
	Image string `json:"image,omitempty"`
}

// Arch is a VM's processor, by the name that Debian and Kubernetes have for it.
type Arch string

// The processors that the lab has.
const (
	AMD64 Arch = "amd64"
	ARM64 Arch = "arm64"
)

const (
	systemDisk, spareDisk = "system.raw", "spare.raw"
	// The disks are sparse files.
	diskSize = 40 << 30
)

func newVM(image string, arch Arch) (VM, error) {
	if runtime.GOARCH != "amd64" {
		return VM{}, fmt.Errorf("the lab's VMs need an x86-64 machine, and this one is %s; leave --vm out", runtime.GOARCH)
	}
	program, debianPackage := "qemu-system-x86_64", "qemu-system-x86"
	if arch == ARM64 {
		program, debianPackage = "qemu-system-aarch64", "qemu-system-arm"
	}
	qemu, err := exec.LookPath(program)
	if err != nil {
		return VM{}, fmt.Errorf("the lab runs VMs with QEMU; install the package %s: %w", debianPackage, err)
	}
	return VM{QEMU: qemu, Arch: arch, Image: image}, nil
}

// IsVM reports whether a twin boots its own kernel.
func (l *Lab) IsVM(host Host) bool {
	_, is := l.VMs[host.Name]
	return is
}

// plugInTap makes the port that a VM's network card opens.
func (l *Lab) plugInTap(host Host) error {
	return l.onLAN(func() error {
		bridge, err := netlink.LinkByName(bridgeName)
		if err != nil {
			return err
		}
		tap := &netlink.Tuntap{LinkAttrs: netlink.LinkAttrs{Name: portName(host), Flags: net.FlagUp}, Mode: netlink.TUNTAP_MODE_TAP}
		if err := netlink.LinkAdd(tap); err != nil {
			return fmt.Errorf("make a tap device for %s: %w", host.Name, err)
		}
		if err := netlink.LinkSetMaster(tap, bridge); err != nil {
			return err
		}
		return netlink.LinkSetUp(tap)
	})
}

// bootVM becomes QEMU, on the LAN. It returns only on failure.
func (l *Lab) bootVM(host Host) error {
	lan, err := l.lanProcess()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	if err := enterNetwork(lan); err != nil {
		return err
	}
	// QEMU's options then need no path, in which a comma would have a meaning.
	if err := os.Chdir(l.disk(host)); err != nil {
		return err
	}
	vm := l.VMs[host.Name]
	return fmt.Errorf("run %s: %w", vm.QEMU, unix.Exec(vm.QEMU, vm.commandLine(host, hasKVM()), nil))
}

var virtualisationFlag = regexp.MustCompile(`\b(vmx|svm)\b`)

// hasKVM asks the processor too, as a machine that is itself a VM may have the device alone.
func hasKVM() bool {
	processor, _ := os.ReadFile("/proc/cpuinfo")
	return virtualisationFlag.Match(processor) && unix.Access("/dev/kvm", unix.R_OK|unix.W_OK) == nil
}

func (vm VM) commandLine(host Host, kvm bool) []string {
	// Newer instructions are slow to emulate, but some distributions need them.
	processor := []string{"-accel", "tcg,thread=multi", "-cpu", "Nehalem"}
	console := "ttyS0"
	switch {
	case vm.Arch == ARM64:
		// A Raspberry Pi 4 has this core.
		processor, console = []string{"-accel", "tcg,thread=multi", "-machine", "virt", "-cpu", "cortex-a72"}, "ttyAMA0"
	case kvm:
		processor = []string{"-accel", "kvm", "-cpu", "host"}
	case vm.Image != "":
		processor[3] = "max"
	}
	system := []string{"-kernel", "lower/vmlinuz", "-initrd", "lower/initrd.img", "-append", "root=/dev/vda rw quiet console=" + console}
	if vm.Image != "" {
		system = []string{
			"-blockdev", "driver=vvfat,node-name=seed,read-only=on,label=cidata,dir=" + seedFolder, "-device", "virtio-blk-pci,drive=seed",
		}
	}
	mac := hardwareAddress(host.Address)
	return slices.Concat([]string{
		vm.QEMU, "-nodefaults", "-display", "none", "-sandbox", "on,spawn=deny", "-smp", "2", "-m", "3072",
		// Kubernetes tells machines apart by it.
		"-uuid", fmt.Sprintf("00000000-0000-4000-8000-%x", []byte(mac)),
		"-chardev", "file,id=console,append=on,path=" + bootLog, "-serial", "chardev:console", "-device", "virtio-rng-pci",
		"-netdev", "tap,id=lan,script=no,downscript=no,ifname=" + portName(host), "-device", "virtio-net-pci,netdev=lan,romfile=,mac=" + mac.String(),
		"-drive", "id=system,if=none,format=raw,file=" + systemDisk, "-device", "virtio-blk-pci,drive=system,bootindex=1",
		"-drive", "id=spare,if=none,format=raw,file=" + spareDisk, "-device", "virtio-blk-pci,drive=spare",
	}, processor, system)
}
