package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/await"
)

const cgroupRoot = "/sys/fs/cgroup"

// hierarchy is the lab's cgroup in one of the machine's hierarchies.
type hierarchy struct {
	Mount string `json:"mount"`
	// Controllers is the mount option that selects a version 1 hierarchy. It is empty for version 2.
	Controllers string `json:"controllers,omitempty"`
	Folder      string `json:"folder"`
}

func cgroupName(lab string) string { return "slipway-lab-" + lab }

// findHierarchies places a lab below the caller's own cgroups, so that the caller's limits hold for it.
func findHierarchies(lab string) ([]hierarchy, error) {
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil, err
	}
	found := matchHierarchies(string(own), string(mounts))
	if len(found) == 0 {
		return nil, errors.New("no cgroup hierarchy is mounted at " + cgroupRoot + ", and the lab's hosts need one")
	}
	for i := range found {
		if found[i].Mount == cgroupRoot {
			if found[i].Folder, err = delegatingAncestor(found[i].Folder); err != nil {
				return nil, err
			}
		}
		found[i].Folder = filepath.Join(found[i].Folder, cgroupName(lab))
	}
	return found, nil
}

// matchHierarchies pairs each line of /proc/self/cgroup with its mount.
func matchHierarchies(own, mountinfo string) (found []hierarchy) {
	for line := range strings.Lines(own) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, path, _ := strings.Cut(rest, ":")
		first, _, _ := strings.Cut(controllers, ",")
		for mount := range strings.Lines(mountinfo) {
			fields := strings.Fields(mount)
			root, point, kind, options := fields[3], fields[4], fields[len(fields)-3], strings.Split(fields[len(fields)-1], ",")
			matches := kind == "cgroup2" && controllers == "" || kind == "cgroup" && slices.Contains(options, first)
			if matches && strings.HasPrefix(point, cgroupRoot) && strings.HasPrefix(path, root) {
				found = append(found, hierarchy{point, controllers, filepath.Join(point, strings.TrimPrefix(path, root))})
				break
			}
		}
	}
	return found
}

const kubeletControllers = "+cpu +cpuset +memory +pids"

// delegatingAncestor is for version 2, where a cgroup that holds processes cannot hand controllers down.
func delegatingAncestor(folder string) (string, error) {
	for ; strings.HasPrefix(folder, cgroupRoot); folder = filepath.Dir(folder) {
		if os.WriteFile(filepath.Join(folder, "cgroup.subtree_control"), []byte(kubeletControllers), 0) == nil {
			return folder, nil
		}
	}
	return "", errors.New("no cgroup above this process can delegate cpu, cpuset, memory and pids; run the lab on the machine itself, not in a container")
}

// place moves a process into the lab's cgroup of that name, in every hierarchy.
func (l *Lab) place(pid int, group string) error {
	for _, h := range l.Cgroups {
		folder := filepath.Join(h.Folder, group)
		for _, level := range []string{h.Folder, folder} {
			if err := h.makeCgroup(level); err != nil {
				return fmt.Errorf("make the cgroup %s: %w", level, err)
			}
		}
		if err := os.WriteFile(filepath.Join(folder, "cgroup.procs"), []byte(strconv.Itoa(pid)), 0); err != nil {
			return err
		}
	}
	return nil
}

func (h hierarchy) makeCgroup(folder string) error {
	if err := os.Mkdir(folder, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if h.Mount == cgroupRoot && folder == h.Folder {
		return os.WriteFile(filepath.Join(folder, "cgroup.subtree_control"), []byte(kubeletControllers), 0)
	}
	if !slices.Contains(strings.Split(h.Controllers, ","), "cpuset") {
		return nil
	}
	// A version 1 cpuset starts empty, and then takes no process.
	for _, name := range []string{"cpuset.cpus", "cpuset.mems"} {
		value, err := os.ReadFile(filepath.Join(filepath.Dir(folder), name))
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), value, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// members are the processes directly in one cgroup. A cgroup that is gone has none.
func members(folder string) (pids []int) {
	text, _ := os.ReadFile(filepath.Join(folder, "cgroup.procs"))
	for field := range strings.FieldsSeq(string(text)) {
		if pid, err := strconv.Atoi(field); err == nil && pid > 1 {
			pids = append(pids, pid)
		}
	}
	return pids
}

// processIn is a process of the group, or 0. The last hierarchy is the last that place fills.
func (l *Lab) processIn(group string) int {
	if pids := members(filepath.Join(l.Cgroups[len(l.Cgroups)-1].Folder, group)); len(pids) > 0 {
		return pids[0]
	}
	return 0
}

// clear kills every process at or below a group, and removes its cgroups. The empty group is the whole lab.
func (l *Lab) clear(ctx context.Context, group string) error {
	return await.Until(ctx, 2*time.Minute, func(context.Context) error {
		var folders []string
		for _, h := range l.Cgroups {
			// A cgroup that vanishes during the walk needs nothing more.
			_ = filepath.WalkDir(filepath.Join(h.Folder, group), func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.IsDir() {
					folders = append(folders, path)
				}
				return nil
			})
		}
		var left error
		for _, folder := range slices.Backward(folders) {
			for _, pid := range members(folder) {
				_ = unix.Kill(pid, unix.SIGKILL) // it may have ended since the list was read
			}
			if err := unix.Rmdir(folder); err != nil && !errors.Is(err, unix.ENOENT) {
				// Under version 1, a frozen process does not die until it thaws.
				_ = os.WriteFile(filepath.Join(folder, "freezer.state"), []byte("THAWED"), 0)
				left = fmt.Errorf("remove the cgroup %s: %w", folder, err)
			}
		}
		return left
	})
}
