package rules

import (
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// hostRules judge one surveyed host. Each returns its field, message and fix, or an empty message.
var hostRules = []struct {
	name  string
	judge func(*model.Cluster, model.Node) (field, message, fix string)
}{
	{"os-unsupported", osUnsupported}, {"address-not-on-host", addressNotOnHost}, {"cgroup-v1", cgroupV1},
	{"vip-off-subnet", vipOffSubnet}, {"duplicate-host", listedTwice}, {"cloned-identity", clonedIdentity},
}

// OnHosts judges the facts of the file's hosts.
func OnHosts(file *spec.File, cluster *model.Cluster) (findings Findings) {
	for i, node := range cluster.Nodes {
		for _, rule := range hostRules {
			if field, message, fix := rule.judge(cluster, node); message != "" {
				findings = append(findings, At(file, Error, rule.name, HostSubject(i, field), message, fix))
			}
			// Without systemd the survey stops early, and the other rules would judge facts that are missing.
			if !node.Facts.Systemd {
				break
			}
		}
	}
	return findings
}

func osUnsupported(_ *model.Cluster, node model.Node) (field, message, fix string) {
	if !node.Facts.Systemd {
		message = fmt.Sprintf("%s runs %q without systemd.", node.Name, node.Facts.System)
	} else if node.Facts.Platform() == "" {
		message = fmt.Sprintf("The architecture of %s is %s.", node.Name, node.Facts.Machine)
	}
	return "name", message, "Use a Linux with systemd, on x86_64 or aarch64."
}

func ownAddresses(node model.Node) string {
	var list []string
	for _, own := range node.Facts.Addresses {
		list = append(list, fmt.Sprintf("%s on %s", own.Prefix, own.Interface))
	}
	return some(list, 6)
}

func addressNotOnHost(_ *model.Cluster, node model.Node) (field, message, fix string) {
	if _, ok := node.Facts.Address(node.Address); !ok {
		message = fmt.Sprintf("%s has no interface with the address %s. It has %s.", node.Name, node.Address, ownAddresses(node))
	}
	return "address", message, "Use one of those as address. The address that you log in at belongs in ssh.address."
}

func cgroupV1(cluster *model.Cluster, node model.Node) (field, message, fix string) {
	if !node.Facts.CgroupV2 && cluster.Version.AtLeast(1, 35) {
		message = fmt.Sprintf("%s has cgroup v1, on which the kubelet of Kubernetes %s refuses to start.", node.Name, cluster.Version)
	}
	return "name", message, "Boot it with systemd.unified_cgroup_hierarchy=1, or add cgroup-v1 to waive."
}

func vipOffSubnet(cluster *model.Cluster, node model.Node) (field, message, fix string) {
	address := cluster.ControlPlane.VIPAddress
	if _, ok := node.Facts.Segment(address); !ok && address.IsValid() && node.IsControlPlane() {
		message = fmt.Sprintf("The VIP %s is on no subnet of %s, which has %s.", address, node.Name, ownAddresses(node))
	}
	return "address", message, "Use a free address of the subnet that all control-plane hosts share, or an outside balancer with 'vip: none'."
}

func clonedIdentity(cluster *model.Cluster, node model.Node) (field, message, fix string) {
	for _, earlier := range earlierThan(cluster, node) {
		if node.Facts.MachineID != "" && earlier.Facts.MachineID == node.Facts.MachineID && !sameMachine(earlier, node) {
			message = fmt.Sprintf("%s has the machine ID of %s. It is a clone, and would get the same MAC addresses on the pod network.", node.Name, earlier.Name)
		}
	}
	return "name", message, "On " + node.Name + ", run 'rm -f /etc/machine-id /var/lib/dbus/machine-id; systemd-machine-id-setup', then reboot it."
}

// sameMachine tells one machine with two entries from a clone, which has addresses of its own.
func sameMachine(a, b model.Node) bool {
	return a.Facts.MachineID == b.Facts.MachineID && slices.Equal(a.Facts.Addresses, b.Facts.Addresses)
}

func earlierThan(cluster *model.Cluster, node model.Node) []model.Node {
	return cluster.Nodes[:slices.IndexFunc(cluster.Nodes, func(n model.Node) bool { return n.Name == node.Name })]
}

func listedTwice(cluster *model.Cluster, node model.Node) (field, message, fix string) {
	for _, earlier := range earlierThan(cluster, node) {
		if sameMachine(earlier, node) {
			message = fmt.Sprintf("%s and %s are one machine.", earlier.Name, node.Name)
		}
	}
	return "address", message, "Give each machine one entry."
}
