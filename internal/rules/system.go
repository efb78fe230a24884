package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// oldestReleases are by os-release's ID. A Linux that is not listed is let through.
var oldestReleases = map[string]string{
	"debian": "12", "raspbian": "12", "ubuntu": "22.04", "rhel": "9", "rocky": "9", "almalinux": "9", "centos": "9", "opensuse-leap": "15.6",
}

const supportedSystems = "Debian 12, Ubuntu 22.04, RHEL, Rocky or Alma 9, openSUSE Leap 15.6, or a later one, on x86_64 or aarch64"

func osUnsupported(_ Site, n model.Node) verdict {
	const fix = "Use " + supportedSystems + "."
	running, runningErr := version.ParseGeneric(n.Facts.Release.Version + ".0")
	oldest, oldestErr := version.ParseGeneric(oldestReleases[n.Facts.Release.ID] + ".0")
	switch {
	case !n.Facts.Systemd:
		return fault(fix, "%q runs without systemd", n.Facts.System)
	case n.Facts.Platform() == "":
		return fault(fix, "the architecture is %s", n.Facts.Machine)
	case runningErr == nil && oldestErr == nil && running.LessThan(oldest):
		return fault(fix, "%q is too old", n.Facts.System)
	}
	return verdict{}
}

func systemUnsupported(s Site, n model.Node) verdict {
	switch system := s.Cluster.SystemOf(n.Host); {
	case s.Path == "":
	case n.Facts.Release.Family() == "" && len(system.Packages) > 0:
		return fault("Install them yourself, and take them out of the file.", "Slipway does not know how %q installs packages", n.Facts.System)
	case system.DataFolder != n.Facts.DataFolder && (n.Facts.HoldsData || n.Facts.DataFolder != ""):
		return fault("Put system.dataFolder back as it was, or run 'slipway reset' for the host first. Slipway moves no data.",
			"the data of containerd, the kubelet or etcd is in %s already", cmp.Or(n.Facts.DataFolder, "/var/lib"))
	}
	return verdict{}
}

const mebibyte, gibibyte = 1 << 20, 1 << 30

// resourcesLow has kubeadm's own minimum for the control plane. A new node needs room for its programs and images.
func resourcesLow(_ Site, n model.Node) verdict {
	cores, memory, room := 1, int64(900*mebibyte), int64(4*gibibyte)
	if n.IsControlPlane() {
		cores, memory = 2, 1700*mebibyte
	}
	if n.Facts.Containerd.Active || n.Facts.Kubelet.Active {
		room = gibibyte
	}
	if n.Facts.Cores < cores {
		return fault("Give it more cores.", "there is %d core, and a %s host needs %d", n.Facts.Cores, n.Role, cores)
	}
	if n.Facts.MemoryBytes < memory {
		return fault("Give it more memory.", "there are %d MiB of memory, and a %s host needs %d", n.Facts.MemoryBytes/mebibyte, n.Role, memory/mebibyte)
	}
	for _, disk := range n.Facts.Disks {
		if disk.FreeBytes < room {
			return fault("Free some space there, or give it a larger disk.", "%s has %d MiB free, and needs %d",
				disk.Folder, disk.FreeBytes/mebibyte, room/mebibyte)
		}
		// Below 5% the kubelet evicts pods.
		if disk.FreeInodes < disk.Inodes/20 {
			return fault("Delete files there, or give it a larger disk.", "%s has only %d of its %d inodes free", disk.Folder, disk.FreeInodes, disk.Inodes)
		}
	}
	return verdict{}
}

func cgroupV1(s Site, n model.Node) verdict {
	if n.Facts.CgroupV2 || !s.Cluster.Version.AtLeast(1, 35) || n.Facts.KubeletAllowsCgroupV1 && !s.Applying {
		return verdict{}
	}
	return fault("Boot with systemd.unified_cgroup_hierarchy=1, or add cgroup-v1 to waive.",
		"the kernel has cgroup v1, on which the kubelet of Kubernetes %s refuses to start", s.Cluster.Version)
}

func swapEnabled(s Site, n model.Node) verdict {
	const fix, command = "Turn it off, also in /etc/fstab and in units.", `swapoff --all; sed -i -E '/^[^#]\S*\s+\S+\s+swap\s/ s/^/# /' /etc/fstab`
	switch {
	case n.Facts.KubeletAllowsSwap && !n.Facts.SharedKernel, s.Cluster.KeepsSwap(n) && (s.Applying || !n.Joined || n.Facts.SharedKernel):
	case len(n.Facts.Swap) > 0:
		return fault(fix, "swap is on (%s), and the kubelet does not start with it", some(n.Facts.Swap, 3)).by(command).fixedByApply()
	case slices.ContainsFunc(n.Facts.SwapAtBoot, func(source string) bool {
		return strings.HasSuffix(source, "fstab") || !n.Facts.KubeletStopsSwap && !n.Facts.SharedKernel
	}):
		return fault(fix, "swap returns at the next boot (%s), and the kubelet does not start with it",
			some(n.Facts.SwapAtBoot, 3)).by(command).fixedByApply().mild()
	}
	return verdict{}
}

func kernelFeatureMissing(s Site, n model.Node) verdict {
	var loadable, missing []string
	for _, name := range s.Cluster.Modules {
		switch n.Facts.Features[name] {
		case facts.Loadable:
			loadable = append(loadable, name)
		case facts.Missing:
			missing = append(missing, name)
		case facts.Present:
		}
	}
	switch {
	case n.Facts.Features["memory"] == facts.Missing:
		return fault("Add 'cgroup_enable=memory cgroup_memory=1' to the kernel's command line (cmdline.txt on a Raspberry Pi), and reboot.",
			"the memory cgroup is off")
	case len(missing) > 0 && n.Facts.SharedKernel:
		return fault("Load that on the machine that runs this container.", "the kernel lacks %s", some(missing, 4))
	case len(missing) > 0 && n.Facts.LacksExtraModules() && !n.Adopted:
		return fault("Install kernel-modules-extra for the running kernel.", "the kernel lacks %s",
			some(missing, 4)).by(`dnf -y install "kernel-modules-extra-$(uname -r)"`).fixedByApply()
	case len(missing) > 0:
		return fault("Install the kernel's modules, such as linux-modules-extra or kernel-modules-extra.", "the kernel lacks %s", some(missing, 4))
	case len(loadable) > 0:
		return fault("Load that, now and at boot.", "the kernel has not loaded %s", some(loadable, 4)).
			by(fmt.Sprintf("for m in %s; do modprobe $m && echo $m >>/etc/modules-load.d/kubernetes.conf; done", strings.Join(loadable, " "))).fixedByApply()
	}
	return verdict{}
}

func forwardingOff(s Site, n model.Node) verdict {
	const fix = "Set that to 1, now and at boot."
	command := func(names []string) string {
		return fmt.Sprintf("printf '%%s = 1\\n' %s >>/etc/sysctl.d/zzz-kubernetes.conf && sysctl --load=/etc/sysctl.d/zzz-kubernetes.conf",
			strings.Join(names, " "))
	}
	// With nftables, nobody adds the rules to iptables that let pods' traffic past that policy.
	if n.Facts.DropsForwarded && s.Cluster.Network.ProxyMode == spec.ProxyNFTables {
		return fault(`Use 'proxyMode: iptables', or set "ip-forward-no-drop": true in /etc/docker/daemon.json and reboot.`,
			"Docker has iptables drop what is forwarded, and so pods' traffic")
	}
	// Pod networks with no bridge need no bridge filtering.
	needless := func(name string) bool {
		return strings.Contains(name, "bridge") && n.Joined && !slices.ContainsFunc(n.Facts.Links, func(l facts.Link) bool { return l.Name == "cni0" })
	}
	if off := slices.DeleteFunc(slices.Clone(n.Facts.Off), needless); len(off) > 0 {
		return fault(fix, "pods' traffic does not pass, as the kernel has 0 for %s", strings.Join(off, " and ")).by(command(off)).fixedByApply()
	}
	if off := slices.DeleteFunc(slices.Clone(n.Facts.OffAtBoot), needless); len(off) > 0 {
		return fault(fix, "the kernel will have 0 for %s after a reboot", strings.Join(off, " and ")).by(command(off)).fixedByApply().mild()
	}
	return verdict{}
}

func runtimeMisconfigured(s Site, n model.Node) verdict {
	const config = "/etc/containerd/config.toml"
	driver := "cgroupfs"
	if n.Facts.SystemdCgroup {
		driver = "systemd"
	}
	switch kubelet := cmp.Or(n.Facts.KubeletDriver, "systemd"); {
	case s.Path != "" && !s.Cluster.Traits.EmbeddedRuntime && !n.Adopted && n.Facts.RuntimeUnit.Foreign &&
		cmp.Or(n.Facts.RuntimeUnit.Config(), config) != config:
		return fault("Move that file to "+config+", take the flag out of the unit, and restart containerd.",
			"containerd's unit names the configuration %s, and the node's settings go to %s", n.Facts.RuntimeUnit.Config(), config)
	case !n.Facts.HasRuntimeConfig || s.Cluster.Traits.EmbeddedRuntime:
	case n.Facts.CRIDisabled:
		return fault("Take cri out of disabled_plugins, and restart containerd.", "%s turns the CRI off, so the kubelet has no runtime", config).
			by("sed -i.bak /^disabled_plugins/d " + config + " && systemctl restart containerd").fixedByApply()
	case driver != kubelet:
		return fault(fmt.Sprintf("Set SystemdCgroup = %t in runc's options in %s, and restart containerd.", !n.Facts.SystemdCgroup, config),
			"containerd's cgroup driver is %s and the kubelet's is %s", driver, kubelet).fixedByApply()
	}
	return verdict{}
}

func runtimeProxy(s Site, n model.Node) verdict {
	if !n.Facts.Proxied {
		return verdict{}
	}
	exceptions := n.Facts.NoProxy
	if len(n.Facts.OwnNoProxy) > 0 {
		exceptions = n.Facts.OwnNoProxy
	}
	if gaps := s.Cluster.ProxyGaps(exceptions); len(gaps) > 0 {
		return fault("Add those to NO_PROXY in containerd's unit, and restart it.", "containerd has a proxy, and no exception for %s",
			some(gaps, 8)).fixedByApply().mild()
	}
	return verdict{}
}

func cniProgramMissing(s Site, n model.Node) verdict {
	wanted := n.Facts.CNIPlugins
	// flannel's plugin hands over to these.
	if slices.Contains(wanted, "flannel") {
		wanted = append([]string{"bridge", "host-local"}, wanted...)
	}
	missing := slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return slices.Contains(n.Facts.CNIPrograms, name) })
	if !n.Joined || len(missing) == 0 || s.Applying {
		return verdict{}
	}
	return fault("Put it back from the CNI plugins' release. On a cluster of Slipway's, apply does that.",
		"/opt/cni/bin lacks %s, so no new pod starts", some(missing, 4))
}

func leftoverNetwork(s Site, n model.Node) verdict {
	if !n.Blank {
		return verdict{}
	}
	var traces, commands []string
	for _, link := range n.Facts.Links {
		if model.IsPodLink(link.Name) {
			traces, commands = append(traces, "the link "+link.Name), append(commands, "ip link delete "+host.Quote(link.Name))
		}
	}
	for _, path := range n.Facts.PodNetworkState() {
		// The user's own pod network may be there before its cluster.
		if s.Cluster.Network.CNI != "none" {
			traces, commands = append(traces, path), append(commands, "rm -r "+host.Quote(path))
		}
	}
	if len(traces) == 0 {
		return verdict{}
	}
	return fault("If no cluster uses it any more, remove it. 'kubeadm reset' does not.", "another cluster's pod network is left: %s",
		some(traces, 4)).by(strings.Join(commands, "; "))
}

// snapshotStale is only for a cluster of Slipway's. Another may have snapshots that do not show here, and apply would refuse it.
func snapshotStale(s Site, n model.Node) verdict {
	switch every, last := s.Cluster.Snapshots.Every.Duration, n.Facts.LastSnapshot; {
	case every == 0 || !s.Managed || !n.RunsEtcd() || !n.Joined:
	case last.IsZero():
		return fault("Run apply.", "no snapshots of etcd are scheduled").fixedByApply().mild()
	case s.Now.Sub(last) > 2*every:
		return fault("Read 'journalctl --unit slipway-snapshot' there, and check that its timer runs.",
			"no snapshot of etcd has been taken since %s UTC, and the file asks for one every %s",
			last.UTC().Format(time.DateTime), every).by("systemctl restart slipway-snapshot.timer slipway-snapshot.service").mild()
	}
	return verdict{}
}
