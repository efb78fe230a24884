package lab

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"

	"golang.org/x/crypto/ssh"
	"sigs.k8s.io/yaml"
)

// seedFolder is what cloud-init's NoCloud source finds on a disk.
const seedFolder = "seed"

type metaData struct {
	InstanceID string `json:"instance-id"`
	Hostname   string `json:"local-hostname"`
}

type userData struct {
	Users       []cloudUser `json:"users"`
	DisableRoot bool        `json:"disable_root"`
	HostKey     struct {
		Private string `json:"ed25519_private"`
		Public  string `json:"ed25519_public"`
	} `json:"ssh_keys"`
	Files []cloudFile `json:"write_files"`
}

type cloudUser struct {
	Name  string   `json:"name"`
	Sudo  string   `json:"sudo"`
	Shell string   `json:"shell"`
	Keys  []string `json:"ssh_authorized_keys"`
}

type cloudFile struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	Append  bool   `json:"append"`
}

// networkConfig is in version 1, which every renderer of cloud-init reads.
const networkConfig = `version: 1
config:
  - {type: physical, name: eth0, mac_address: "%s", subnets: [{type: static, address: %s, gateway: %s, dns_nameservers: [%[3]s]}]}
`

// writeCloudDisk copies a cloud image, and has its cloud-init set the twin up.
func (l *Lab) writeCloudDisk(ctx context.Context, host Host, image string) error {
	if err := l.writeSeed(host); err != nil {
		return err
	}
	if err := l.runOnDisk(ctx, host, "qemu-img", "convert", "-O", "raw", image, systemDisk); err != nil {
		return fmt.Errorf("copy the image with qemu-img, of the package qemu-utils: %w", err)
	}
	disk, err := os.Stat(l.disk(host, systemDisk))
	if err != nil {
		return err
	}
	// cloud-init grows the root file system to fill it.
	return os.Truncate(l.disk(host, systemDisk), max(disk.Size(), diskSize))
}

func (l *Lab) writeSeed(host Host) error {
	hostKey, hostPublic, hostErr := l.key("host-" + host.Name)
	_, client, clientErr := l.key("client")
	if err := errors.Join(hostErr, clientErr); err != nil {
		return err
	}
	settings := userData{
		Users: []cloudUser{{host.User, "ALL=(ALL) NOPASSWD: ALL", "/bin/bash", []string{string(ssh.MarshalAuthorizedKey(client))}}},
		Files: []cloudFile{{"/etc/hosts", fmt.Sprintf("127.0.1.1 %s\n%s", host.Name, l.hostsLine()), true}},
	}
	settings.HostKey.Private, settings.HostKey.Public = string(hostKey), string(ssh.MarshalAuthorizedKey(hostPublic))
	user, userErr := yaml.Marshal(settings)
	meta, metaErr := yaml.Marshal(metaData{InstanceID: host.Name, Hostname: host.Name})
	if err := errors.Join(userErr, metaErr, os.MkdirAll(l.disk(host, seedFolder), 0o700)); err != nil {
		return err
	}
	gateway := l.gatewayOf(host)
	network := fmt.Appendf(nil, networkConfig, hardwareAddress(host.Address), netip.PrefixFrom(host.Address, gateway.Bits()), gateway.Addr())
	return errors.Join(
		os.WriteFile(l.disk(host, seedFolder, "user-data"), append([]byte("#cloud-config\n"), user...), 0o600),
		os.WriteFile(l.disk(host, seedFolder, "meta-data"), meta, 0o600),
		os.WriteFile(l.disk(host, seedFolder, "network-config"), network, 0o600),
	)
}
