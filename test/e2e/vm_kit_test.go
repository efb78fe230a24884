//go:build e2e && linux

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
)

const vmVariable = "SLIPWAY_TEST_VM"

func emulated(t *testing.T) {
	if os.Getenv(vmVariable) == "" {
		t.Skip("'make e2e-vm' runs this")
	}
}

// slowed is a limit of the tests' own, made longer for emulated hosts.
func slowed(limit time.Duration) time.Duration {
	if os.Getenv(vmVariable) != "" {
		return 4 * limit
	}
	return limit
}

// makeCloudImage prints the path of a disk as Debian's cloud images are: a partition table, GRUB and cloud-init. It takes a suite, more packages and a name.
const makeCloudImage = `image=$SLIPWAY_CACHE/debs/cloud-$3.qcow2; root=$image.root; raw=$image.raw
if [ ! -e "$image" ]; then
  rm -rf "$root" "$raw"; mkdir -p "${image%/*}"
  unshare --mount mmdebstrap --quiet --variant=minbase --include=systemd-sysv,udev,dbus,libpam-systemd,openssh-server,sudo,iproute2,iptables,procps \
    --include=linux-image-cloud-amd64,e2fsprogs,zstd,cloud-init,cloud-guest-utils,grub-common,grub-pc-bin,fdisk,nmap --include="$2" "$1" "$root" >&2
  echo '/dev/vda1 / ext4 defaults 0 1' >"$root/etc/fstab"; rm "$root"/etc/ssh/ssh_host_*; mkdir -p "$root/boot/grub"
  contexts=/etc/selinux/default/contexts/files/file_contexts; security=; [ ! -e "$root$contexts" ] || security=security=selinux
  printf 'linux /vmlinuz root=/dev/vda1 rw console=ttyS0 quiet %s\ninitrd /initrd.img\nboot\n' "$security" >"$root/boot/grub/grub.cfg"
  chroot "$root" grub-mkimage -O i386-pc -p '(hd0,msdos1)/boot/grub' -o /boot/grub/core.img biosdisk part_msdos ext2 normal linux
  cat "$root/usr/lib/grub/i386-pc/boot.img" "$root/boot/grub/core.img" >"$root/disk"; truncate -s 4097M "$root/disk"
  echo 'start=2048, bootable' | chroot "$root" sfdisk --quiet /disk >&2
  mv "$root/disk" "$raw"
  [ -z "$security" ] || unshare --mount chroot "$root" sh -ec "mount -t proc proc /proc
    # Debian's policy lets firewalld neither save its settings nor answer root.
    echo '(typepermissive firewalld_t)' >/tmp/lab.cil; semodule --noreload --install /tmp/lab.cil; setfiles -F -m -e /proc $contexts /" >&2
  mke2fs -q -F -t ext4 -E offset=1048576 -d "$root" "$raw" 4G >&2
  qemu-img convert -O qcow2 "$raw" "$image.partial"; mv "$image.partial" "$image"; rm -rf "$root" "$raw"
fi
echo "$image"`

func (s site) cloudImage(suite, packages string) string {
	return s.tool(".", "bash", "-euc", makeCloudImage, "bash", suite, packages, digest.FromString(makeCloudImage + suite + packages).Encoded()[:12])
}

// slowly runs apply or verify with the time that an emulated host needs, and gives the results of the checks.
func (s site) slowly(command string) string {
	s.Helper()
	return decode[checks](s, s.slipway(0, command, "--wait", "20m", "-o", "json").stdout).results()
}

// cutPower returns once the node is ready again, after a boot of its own.
func (s site) cutPower(vm string) {
	s.Helper()
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := s.sh(vm, bootID)
	s.lab("stop", vm)
	s.lab("start", vm)
	s.awaitOn(vm, "true")
	after := s.sh(vm, bootID)
	if after == before {
		s.Fatal("the twin has not booted again")
	}
	s.awaitOn("cp1", `kubectl get node `+vm+` -o jsonpath='{.status.nodeInfo.bootID} {.status.conditions[?(@.type=="Ready")].status}' |
		grep -x '`+after+` True'`)
}

var openPort = regexp.MustCompile(`(\d+)/open/`)

// scan gives the open ones of all a VM's TCP ports, as the LAN and as a pod on that VM find them.
func (s site) scan(vm, address, controlPlane string) string {
	s.Helper()
	nmap := "nmap -n -Pn -sS -p- --min-rate 1500 --max-retries 1 -oG - " + address
	s.sh(controlPlane, `kubectl run scanner --image busybox:1.35.0 --overrides '{"spec": {"nodeName": "`+vm+`"}}' -- sleep 3600
		kubectl wait --for condition=Ready pod scanner --timeout 5m`)
	ports := func(report string) string {
		var open []string
		for _, match := range openPort.FindAllStringSubmatch(report, -1) {
			open = append(open, match[1])
		}
		return strings.Join(open, ",")
	}
	return "lan=" + ports(s.expect(0, s.onLAN(strings.Fields(nmap)...), nil).stdout) + " pod=" + ports(s.sh(vm, enterPod("scanner")+" "+nmap))
}
