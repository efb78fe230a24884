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
var kernelArgs = []string{
	"--include=linux-image-cloud-amd64,udev,e2fsprogs,zstd", `--customize-hook=systemctl --root="$1" enable systemd-networkd.service`,
}

// Debian is the release that new twins get, by its number.
type Debian int

// DefaultDebian is the oldest that Slipway supports.
const DefaultDebian Debian = 12

var suites = map[Debian]string{12: "bookworm", 13: "trixie"}

// IsKnown reports whether the lab can build it.
func (d Debian) IsKnown() bool { return suites[d] != "" }

// rootFS is the Debian system that twins share as their lowest layer. It is built once.
func rootFS(ctx context.Context, debian Debian, report func(string), more ...string) (string, error) {
	args := slices.Concat(bootstrapArgs, more, []string{suites[debian]})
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
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("mmdebstrap: %w; check that Debian's packages can be fetched\n%s", err, output)
		}
		return os.Rename(partial, root)
	})
}
