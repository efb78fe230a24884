package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/await"
)

const (
	labsFolder  = "/var/lib/slipway/labs"
	stateFile   = "lab.json"
	stateFormat = "slipway/v1"
)

// Lab is a lab's record. It is written before anything is made, so that Down finds what a killed Up left.
type Lab struct {
	APIVersion string `json:"apiVersion"`
	Name       string `json:"name"`
	Topology
	// VMs are the twins that boot their own kernel, by name.
	VMs map[string]VM `json:"vms,omitempty"`
	// Cgroups hold every process of the lab.
	Cgroups []hierarchy `json:"cgroups"`
}

// ErrNoLab is the error for a lab that does not exist.
var ErrNoLab = errors.New("no such lab")

// Names lists the labs of this machine.
func Names() ([]string, error) {
	if err := needRoot(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(labsFolder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// Open reads a lab's record.
func Open(name string) (*Lab, error) {
	if err := needRoot(); err != nil {
		return nil, err
	}
	if name == "" || strings.ContainsAny(name, "./") {
		return nil, fmt.Errorf("%q cannot be a lab's name; 'slipway lab list' shows the labs", name)
	}
	lab := &Lab{Name: name}
	text, err := os.ReadFile(lab.path(stateFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %s; start it with 'slipway lab up'", ErrNoLab, name)
	}
	if err == nil {
		err = json.Unmarshal(text, lab)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", lab.path(stateFile), err)
	}
	if lab.APIVersion != stateFormat {
		return nil, fmt.Errorf("the lab %s has the format %q; use the Slipway that made it", name, lab.APIVersion)
	}
	// Down kills whatever is in these, so a damaged record must not point at any other cgroup.
	if len(lab.Cgroups) == 0 || slices.ContainsFunc(lab.Cgroups, func(h hierarchy) bool { return filepath.Base(h.Folder) != cgroupName(name) }) ||
		lab.Name != name {
		return nil, fmt.Errorf("the record of the lab %s is damaged; reboot this machine and delete %s", name, filepath.Join(labsFolder, name))
	}
	return lab, nil
}

func (l *Lab) save() error {
	text, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	return writeWhole(l.path(stateFile), text)
}

// writeWhole leaves the old file or the new one, whenever it is killed.
func writeWhole(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (l *Lab) path(parts ...string) string {
	return filepath.Join(labsFolder, l.Name, filepath.Join(parts...))
}

// disk is a path on the twin's own storage.
func (l *Lab) disk(host Host, parts ...string) string {
	return l.path("hosts", host.Name, filepath.Join(parts...))
}

// Select finds hosts by name.
func (l *Lab) Select(names []string) ([]Host, error) {
	var hosts []Host
	for _, name := range names {
		index := slices.IndexFunc(l.Hosts, func(h Host) bool { return strings.EqualFold(h.Name, name) })
		if index < 0 {
			return nil, fmt.Errorf("the lab %s has no host %q; 'slipway lab list' shows its hosts", l.Name, name)
		}
		if !slices.Contains(hosts, l.Hosts[index]) {
			hosts = append(hosts, l.Hosts[index])
		}
	}
	return hosts, nil
}

func needRoot() error {
	if os.Geteuid() != 0 {
		return errors.New("the lab needs root, for its namespaces and cgroups; run this with sudo")
	}
	return nil
}

// locked runs work while no other process works on folder. The kernel drops the lock of a killed holder.
func locked(ctx context.Context, folder string, work func() error) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	handle, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer handle.Close()
	err = await.Until(ctx, 15*time.Minute, func(context.Context) error { return unix.Flock(int(handle.Fd()), unix.LOCK_EX|unix.LOCK_NB) })
	if err != nil {
		return fmt.Errorf("wait for another lab command to leave %s: %w", folder, err)
	}
	return work()
}
