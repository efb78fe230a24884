package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// boot runs as PID 1 of a twin's new namespaces. It walls the machine off, then becomes systemd.
func (l *Lab) boot(host Host) error {
	// The cgroup namespace and the bounding set belong to the thread that will exec.
	runtime.LockOSThread()
	unix.Umask(0)
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return fmt.Errorf("unshare the cgroup namespace: %w", err)
	}
	if err := os.Chdir(l.disk(host)); err != nil {
		return err
	}
	var m mounter
	m.mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	m.mount("overlay", "root", "overlay", 0, "lowerdir=lower,upperdir=upper,workdir=work")
	// These hold overlays or need a real file system, and overlay on overlay fails.
	for _, name := range []string{"containerd", "kubelet", "etcd", "rancher"} {
		m.folder(name, 0o700)
		m.mount(name, "root/var/lib/"+name, "", unix.MS_BIND, "")
	}
	m.devices()
	m.proc()
	m.mount("sysfs", "root/sys", "sysfs", unix.MS_RDONLY|inert, "")
	m.cgroups(l.Cgroups)
	m.do("enter the new root", func() error { return os.Chdir("root") })
	m.do("pivot_root", func() error { return unix.PivotRoot(".", ".") })
	m.do("drop the old root", func() error { return unix.Unmount(".", unix.MNT_DETACH) })
	m.do("enter the new root", func() error { return os.Chdir("/") })
	m.mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "")
	m.do("set the host name", func() error { return unix.Sethostname([]byte(host.Name)) })
	// Without SYS_RESOURCE a twin cannot shield its processes from the OOM killer at the cost of the machine's.
	for _, capability := range []uintptr{unix.CAP_SYS_TIME, unix.CAP_SYS_MODULE, unix.CAP_SYS_RAWIO, unix.CAP_SYS_RESOURCE, unix.CAP_SYSLOG} {
		m.do("drop a capability", func() error { return unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) })
	}
	if m.err != nil {
		return m.err
	}
	unix.Umask(0o022)
	// In a container, systemd takes its arguments for the kernel's. From 256 on it needs this one on a machine with cgroup v1.
	return unix.Exec("/lib/systemd/systemd", []string{"/sbin/init", "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"}, []string{"container=slipway"})
}

const inert = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

// mounter does nothing after its first error, so a twin never starts with half its protections.
type mounter struct{ err error }

func (m *mounter) do(what string, action func() error) {
	if m.err == nil {
		if err := action(); err != nil {
			m.err = fmt.Errorf("%s: %w", what, err)
		}
	}
}

func (m *mounter) folder(path string, mode os.FileMode) {
	m.do("make "+path, func() error { return os.MkdirAll(path, mode) })
}

func (m *mounter) mount(source, target, kind string, flags uintptr, options string) {
	if _, err := os.Stat(target); err != nil {
		m.folder(target, 0o755)
	}
	m.do("mount "+target, func() error { return unix.Mount(source, target, kind, flags, options) })
}

func (m *mounter) readOnly(path string) {
	m.mount(path, path, "", unix.MS_BIND|unix.MS_REC, "")
	m.mount("", path, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, "")
}

func (m *mounter) symlink(target, path string) {
	m.do("link "+path, func() error { return os.Symlink(target, path) })
}

func (m *mounter) devices() {
	m.mount("tmpfs", "root/dev", "tmpfs", unix.MS_NOSUID, "mode=755")
	for name, number := range map[string]uint64{
		"null": unix.Mkdev(1, 3), "zero": unix.Mkdev(1, 5), "full": unix.Mkdev(1, 7), "random": unix.Mkdev(1, 8),
		"urandom": unix.Mkdev(1, 9), "tty": unix.Mkdev(5, 0),
		// The kubelet must be able to open kmsg. The machine's log is none of its business, so this is another null.
		"kmsg": unix.Mkdev(1, 3),
	} {
		m.do("make /dev/"+name, func() error { return unix.Mknod("root/dev/"+name, unix.S_IFCHR|0o666, int(number)) })
	}
	m.mount("devpts", "root/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620,gid=5")
	m.symlink("pts/ptmx", "root/dev/ptmx")
	m.mount("tmpfs", "root/dev/shm", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777")
}

func (m *mounter) proc() {
	m.mount("proc", "root/proc", "proc", inert, "")
	// Only net belongs to the twin's own namespace.
	m.mount("root/proc/sys/net", "root/proc/sys/net", "", unix.MS_BIND, "")
	for _, name := range []string{"sys", "sysrq-trigger", "irq", "bus"} {
		if _, err := os.Stat("root/proc/" + name); err == nil {
			m.readOnly("root/proc/" + name)
		}
	}
	bootID, err := os.ReadFile("/proc/sys/kernel/random/uuid")
	m.err = errors.Join(m.err, err)
	m.folder("covers", 0o755)
	// The kubelet writes the first six unless they have these values already.
	for name, value := range map[string]string{
		"sys/vm/overcommit_memory": "1", "sys/vm/panic_on_oom": "0", "sys/kernel/panic": "10", "sys/kernel/panic_on_oops": "1",
		"sys/kernel/keys/root_maxkeys": "1000000", "sys/kernel/keys/root_maxbytes": "25000000",
		"sys/kernel/random/boot_id": strings.TrimSpace(string(bootID)),
		// A twin that saw the machine's swap would turn it off.
		"swaps": "Filename\tType\tSize\tUsed\tPriority",
	} {
		if _, err := os.Stat("root/proc/" + name); err != nil {
			continue
		}
		cover := "covers/" + filepath.Base(name)
		m.do("write "+cover, func() error { return os.WriteFile(cover, []byte(value+"\n"), 0o644) })
		m.mount(cover, "root/proc/"+name, "", unix.MS_BIND, "")
	}
}

func (m *mounter) cgroups(hierarchies []hierarchy) {
	const root = "root" + cgroupRoot
	if hierarchies[0].Mount == cgroupRoot {
		m.mount("cgroup2", root, "cgroup2", inert, "")
		return
	}
	m.mount("tmpfs", root, "tmpfs", inert, "mode=755")
	for _, h := range hierarchies {
		if h.Controllers == "" {
			m.mount("cgroup2", "root"+h.Mount, "cgroup2", inert, "")
			continue
		}
		m.mount("cgroup", "root"+h.Mount, "cgroup", inert, h.Controllers)
		if joined := strings.Split(filepath.Base(h.Mount), ","); len(joined) > 1 {
			for _, name := range joined {
				m.symlink(filepath.Base(h.Mount), root+"/"+name)
			}
		}
	}
	// Else systemd would attach more controllers, for the whole machine.
	m.mount("", root, "", unix.MS_REMOUNT|unix.MS_RDONLY|inert, "mode=755")
}
