package lab

import (
	"fmt"
	"testing"
)

func TestMatchHierarchies(t *testing.T) {
	for name, c := range map[string]struct{ own, mounts, want string }{
		"version 2": {
			"0::/user.slice/session-3.scope\n",
			"22 1 0:21 / /proc rw - proc proc rw\n35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n",
			"[{/sys/fs/cgroup  /sys/fs/cgroup/user.slice/session-3.scope}]",
		},
		"hybrid, in a container": {
			"4:cpu,cpuacct:/box/1/job\n3:rdma:/\n1:name=systemd:/box/1\n0::/\n",
			"30 25 0:26 /box/1 /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n31 25 0:27 / /mnt/rdma rw - cgroup cgroup rw,rdma\n" +
				"32 25 0:28 / /sys/fs/cgroup/systemd rw - cgroup cgroup rw,xattr,name=systemd\n33 25 0:29 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n",
			"[{/sys/fs/cgroup/cpu,cpuacct cpu,cpuacct /sys/fs/cgroup/cpu,cpuacct/job} {/sys/fs/cgroup/systemd name=systemd /sys/fs/cgroup/systemd/box/1} " +
				"{/sys/fs/cgroup/unified  /sys/fs/cgroup/unified}]",
		},
	} {
		if got := fmt.Sprint(matchHierarchies(c.own, c.mounts)); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
