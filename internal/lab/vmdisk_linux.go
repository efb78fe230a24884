package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// makeVMDisks gives a VM its system, and a second disk that is blank.
func (l *Lab) makeVMDisks(ctx context.Context, host Host, system string) error {
	write := l.writeDebianDisk
	if l.VMs[host.Name].Image != "" {
		write = l.writeCloudDisk
	}
	if err := write(ctx, host, system); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(l.disk(host, spareDisk), nil, 0o600), os.Truncate(l.disk(host, spareDisk), diskSize))
}

// writeDebianDisk makes one file system of the layers that a twin in namespaces would run on.
func (l *Lab) writeDebianDisk(ctx context.Context, host Host, system string) error {
	gateway := l.gatewayOf(host)
	network := fmt.Sprintf("[Match]\nPermanentMACAddress=%s\n\n[Network]\nAddress=%s/%d\nGateway=%s\n",
		hardwareAddress(host.Address), host.Address, gateway.Bits(), gateway.Addr())
	err := l.writeUpperLayer(host, system,
		systemFile{"etc/systemd/network/10-lan.network", network, 0o644}, systemFile{"etc/fstab", "/dev/vda / ext4 defaults 0 1\n", 0o644})
	if err != nil {
		return err
	}
	const script = `ln -s "$1" base; mount -t overlay -o lowerdir=base,upperdir=upper,workdir=work overlay root
mke2fs -q -t ext4 -d root "$2" "$3"; umount root; rm -r base upper work root`
	return l.runOnDisk(ctx, host, "unshare", "--mount", "sh", "-ec", script, "sh", system, systemDisk, fmt.Sprint(diskSize>>10, "k"))
}

func (l *Lab) runOnDisk(ctx context.Context, host Host, program string, args ...string) error {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.SysProcAttr = l.disk(host), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}
