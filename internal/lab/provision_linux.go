package lab

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// maskedUnits would reach past the twin into the machine, or fail for want of hardware.
var maskedUnits = []string{
	"systemd-binfmt.service", "proc-sys-fs-binfmt_misc.automount", "proc-sys-fs-binfmt_misc.mount", "systemd-pstore.service",
	"systemd-journald-audit.socket", "getty.target", "getty-static.service", "console-getty.service", "fstrim.timer", "fstrim.service",
	"e2scrub_all.timer", "e2scrub_reap.service", "apt-daily.timer", "apt-daily-upgrade.timer", "systemd-random-seed.service",
	"sys-kernel-config.mount", "sys-kernel-debug.mount", "sys-kernel-tracing.mount", "sys-fs-fuse-connections.mount", "dev-hugepages.mount",
}

// key returns a private key of the lab and its public half, making it on first use.
func (l *Lab) key(name string) ([]byte, ssh.PublicKey, error) {
	text, err := os.ReadFile(l.path("keys", name))
	if errors.Is(err, fs.ErrNotExist) {
		seed := make([]byte, ed25519.SeedSize)
		_, _ = rand.Read(seed) // it never fails
		var block *pem.Block
		if block, err = ssh.MarshalPrivateKey(ed25519.NewKeyFromSeed(seed), ""); err == nil {
			text = pem.EncodeToMemory(block)
			err = writeWhole(l.path("keys", name), text)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	signer, err := ssh.ParsePrivateKey(text)
	if err != nil {
		return nil, nil, err
	}
	return text, signer.PublicKey(), nil
}

// writeClientFiles makes what Exec puts in place of the machine's own ways to a host.
func (l *Lab) writeClientFiles() error {
	if _, _, err := l.key("client"); err != nil {
		return err
	}
	var config, known, names strings.Builder
	for _, host := range l.Hosts {
		_, public, err := l.key("host-" + host.Name)
		if err != nil {
			return err
		}
		fmt.Fprintln(&known, knownhosts.Line([]string{host.Address.String()}, public))
		fmt.Fprintf(&config, "Host %s %s\n  HostName %[2]s\n  User %s\n", host.Name, host.Address, host.User)
		fmt.Fprintln(&names, host.Address, host.Name)
	}
	fmt.Fprintf(&config, "Host *\n  IdentityFile %s\n  IdentitiesOnly yes\n  IdentityAgent none\n  UserKnownHostsFile %s\n  GlobalKnownHostsFile /dev/null\n"+
		"  ControlPath none\n",
		l.path("keys", "client"), l.path("known_hosts"))
	// In place, because running commands have these files bound over the machine's.
	return errors.Join(
		os.WriteFile(l.path("ssh_config"), []byte(config.String()), 0o600),
		os.WriteFile(l.path("known_hosts"), []byte(known.String()), 0o600),
		os.WriteFile(l.path("etc_hosts"), []byte("127.0.0.1 localhost\n::1 localhost\n"+names.String()+l.hostsLine()), 0o644),
	)
}

func (l *Lab) hasDisk(host Host) bool {
	_, err := os.Lstat(l.disk(host, "lower"))
	return err == nil
}

// provision gives a twin a fresh disk.
func (l *Lab) provision(ctx context.Context, host Host, system string) (err error) {
	if err := os.RemoveAll(l.disk(host)); err != nil {
		return err
	}
	if l.IsVM(host) {
		err = l.makeVMDisks(ctx, host, system)
	} else {
		err = l.makeOverlay(host, system)
	}
	if err != nil {
		return err
	}
	// Last, because it marks the disk as whole.
	return os.Symlink(system, l.disk(host, "lower"))
}

func (l *Lab) makeOverlay(host Host, system string) error {
	journal := systemFile{"etc/systemd/journald.conf.d/lab.conf", "[Journal]\nReadKMsg=no\nAudit=no\nSystemMaxUse=128M\n", 0o644}
	errs := []error{l.writeUpperLayer(host, system, journal)}
	for _, unit := range maskedUnits {
		errs = append(errs, os.Symlink("/dev/null", l.disk(host, "upper/etc/systemd/system", unit)))
	}
	return errors.Join(errs...)
}

// writeUpperLayer writes what sets a twin apart from the Debian system that all share.
func (l *Lab) writeUpperLayer(host Host, system string, more ...systemFile) error {
	files, err := l.systemFiles(host, system)
	if err != nil {
		return err
	}
	upper := l.disk(host, "upper")
	var errs []error
	for _, folder := range []string{"work", "root", "upper/etc/systemd/system", "upper/home/user"} {
		errs = append(errs, os.MkdirAll(l.disk(host, folder), 0o755))
	}
	for _, file := range append(files, more...) {
		path := filepath.Join(upper, file.path)
		errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(file.content), file.mode))
	}
	return errors.Join(append(errs, os.Chown(filepath.Join(upper, "home/user"), userID, userID))...)
}

const userID = 1000

type systemFile struct {
	path, content string
	mode          fs.FileMode
}

func (l *Lab) systemFiles(host Host, system string) ([]systemFile, error) {
	hostKey, _, hostErr := l.key("host-" + host.Name)
	_, client, clientErr := l.key("client")
	passwd, passwdErr := os.ReadFile(filepath.Join(system, "etc/passwd"))
	if err := errors.Join(hostErr, clientErr, passwdErr); err != nil {
		return nil, err
	}
	if host.User != "root" {
		// First, so that it wins over a system account of the same name.
		passwd = append(fmt.Appendf(nil, "%s:*:%d:%[2]d::/home/user:/bin/bash\n", host.User, userID), passwd...)
	}
	machineID := make([]byte, 16)
	_, _ = rand.Read(machineID) // it never fails
	return []systemFile{
		{"etc/hostname", host.Name + "\n", 0o644},
		{"etc/machine-id", fmt.Sprintf("%x\n", machineID), 0o444},
		{"etc/hosts", fmt.Sprintf("127.0.0.1 localhost\n127.0.1.1 %s\n%s", host.Name, l.hostsLine()), 0o644},
		{"etc/resolv.conf", fmt.Sprintf("nameserver %s\n", l.gatewayOf(host).Addr()), 0o644},
		{"etc/passwd", string(passwd), 0o644},
		{"etc/sudoers.d/lab", fmt.Sprintf("#%d ALL=(ALL) NOPASSWD: ALL\n", userID), 0o440},
		{"etc/ssh/lab_host_key", string(hostKey), 0o600},
		{"etc/ssh/lab_authorized_keys", string(ssh.MarshalAuthorizedKey(client)), 0o644},
		{"etc/ssh/sshd_config.d/lab.conf",
			"HostKey /etc/ssh/lab_host_key\nAuthorizedKeysFile /etc/ssh/lab_authorized_keys .ssh/authorized_keys\nPasswordAuthentication no\n", 0o644},
	}, nil
}
