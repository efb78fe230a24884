package facts

import "net/netip"

// Plain is a healthy x86-64 server with cgroup v2, whose one address is on eth0. It stands for a host that is not looked at.
func Plain(name string, address netip.Prefix) Host {
	return Host{
		Sight: OverSSH, System: "Linux", Machine: "x86_64", Hostname: name, Systemd: true, MachineID: "of " + name, Cores: 4, MemoryBytes: 8 << 30,
		Disks:   []Disk{{Folder: "/var/lib", Bytes: 50 << 30, FreeBytes: 40 << 30}},
		Network: Network{Links: []Link{{Name: "eth0", MAC: "of " + name, MTU: 1500}}, Addresses: []Address{{Interface: "eth0", Prefix: address}}},
		Kernel:  Kernel{CgroupV2: true, MayLowerOOMScore: true},
	}
}
