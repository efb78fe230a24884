package lab

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

var bootstrapArgs = []string{
	"--quiet", "--variant=minbase",
	"--include=systemd,systemd-sysv,dbus,openssh-server,sudo,iptables,nftables,iproute2,procps,kmod,curl",
	"--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-exclude=/usr/share/locale/*",
}

// kernelArgs add what a VM needs to boot and to find its network.
func kernelArgs(arch Arch) []string {
	args := []string{
		"--include=linux-image-cloud-" + string(arch) + ",udev,e2fsprogs,zstd", `--customize-hook=systemctl --root="$1" enable systemd-networkd.service`,
	}
	if arch == ARM64 {
		// Its check looks for the emulator among the machine's own.
		return append(args, "--architectures=arm64", "--skip=check/qemu")
	}
	return args
}

// arm64Format is the line by which QEMU's package has the kernel run arm64 programs.
const arm64Format = "/usr/lib/binfmt.d/qemu-aarch64.conf"

// emulateARM64 lets a build run the scripts of arm64 packages. Since Linux 6.7 a user namespace has formats of its own, so the machine gets none.
func emulateARM64(build *exec.Cmd) error {
	if _, err := os.Stat(arm64Format); err != nil {
		return fmt.Errorf("the lab builds its arm64 system with QEMU; install the package qemu-user-static: %w", err)
	}
	const script = `mount -t binfmt_misc own /proc/sys/fs/binfmt_misc || { echo "an arm64 system needs Linux 6.7 or later, with binfmt_misc"; exit 1; }
cat ` + arm64Format + ` >/proc/sys/fs/binfmt_misc/register; exec "$@"`
	build.Args = slices.Insert(build.Args, slices.Index(build.Args, "mmdebstrap"), "sh", "-ec", script, "sh")
	same := []syscall.SysProcIDMap{{Size: 1 << 16}}
	build.SysProcAttr.Cloneflags, build.SysProcAttr.GidMappingsEnableSetgroups = syscall.CLONE_NEWUSER, true
	build.SysProcAttr.UidMappings, build.SysProcAttr.GidMappings = same, same
	return nil
}

// Debian is the release that new twins get, by its number.
type Debian int

// DefaultDebian is the oldest that Slipway supports.
const DefaultDebian Debian = 12

var suites = map[Debian]string{12: "bookworm", 13: "trixie"}

// IsKnown reports whether the lab can build it.
func (d Debian) IsKnown() bool { return suites[d] != "" }

// rootFS is the Debian system that twins share as their lowest layer. It is built once. With no architecture, it has no kernel.
func rootFS(ctx context.Context, debian Debian, kernel Arch, report func(string)) (string, error) {
	args := slices.Clone(bootstrapArgs)
	if kernel != "" {
		args = append(args, kernelArgs(kernel)...)
	}
	args = append(args, suites[debian])
	cache := os.Getenv("SLIPWAY_CACHE")
	if cache == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w; set SLIPWAY_CACHE to a folder", err)
		}
		cache = filepath.Join(user, "slipway")
	}
	recipe := sha256.Sum256([]byte(strings.Join(args, " ")))
	root, err := filepath.Abs(filepath.Join(cache, "lab", fmt.Sprintf("debian-%x", recipe[:6])))
	if err != nil {
		return "", err
	}
	return root, locked(ctx, filepath.Dir(root), func() error {
		if _, err := os.Stat(root); err == nil {
			return nil
		}
		if _, err := exec.LookPath("mmdebstrap"); err != nil {
			return fmt.Errorf("the lab builds its hosts with mmdebstrap; install that package: %w", err)
		}
		report("building the hosts' Debian system, which happens once")
		partial := root + ".partial"
		if err := os.RemoveAll(partial); err != nil {
			return err
		}
		// In namespaces of its own, its mounts and children end with it, and it ends with us.
		isolated := []string{"--mount", "--pid", "--mount-proc", "--fork", "--kill-child", "mmdebstrap"}
		build := exec.CommandContext(ctx, "unshare", slices.Concat(isolated, args, []string{partial})...)
		build.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if kernel == ARM64 {
			if err := emulateARM64(build); err != nil {
				return err
			}
		}
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("mmdebstrap: %w; check that Debian's packages can be fetched\n%s", err, output)
		}
		return os.Rename(partial, root)
	})
}
