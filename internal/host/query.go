package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/opencontainers/go-digest"
)

// ask keeps the answer out of the log, as it may be a key.
func (r Reader) ask(ctx context.Context, command Command) (string, error) {
	return r.run(ctx, queryTimeout, command)
}

// askEither gives the lines of a script, or on Windows those of a function in look.ps1.
func (r Reader) askEither(ctx context.Context, script Command, function string) (string, error) {
	if r.Windows {
		return r.askForText(ctx, function, script.values...)
	}
	return r.ask(ctx, script)
}

// Texts is the content of files, by path. What exists and is no plain file is there and empty.
type Texts map[string]string

// Has reports whether something exists at the path.
func (t Texts) Has(path string) bool {
	_, ok := t[path]
	return ok
}

// Read fetches small files.
func (r Reader) Read(ctx context.Context, paths ...string) (Texts, error) {
	texts, _, err := r.Survey(ctx, paths, nil)
	return texts, err
}

// FileState is the zero value for a file that does not exist.
type FileState struct {
	Mode   fs.FileMode
	Digest digest.Digest
	// Modeless is true on Windows, where a file has its folder's rights.
	Modeless bool
}

// Is reports whether the file is as wanted.
func (s FileState) Is(wanted FileState) bool {
	return s.Digest == wanted.Digest && (s.Modeless || s.Mode == wanted.Mode)
}

// Stat gives the state of each path, in order.
func (r Reader) Stat(ctx context.Context, paths ...string) ([]FileState, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	if r.Windows {
		return r.statOnWindows(ctx, paths)
	}
	lines, err := r.find(ctx, itemsOf(statItem, paths...))
	if err != nil {
		return nil, err
	}
	states := make([]FileState, len(paths))
	for i, line := range lines {
		if line == "" {
			continue
		}
		var sum string
		if _, err := fmt.Sscanf(line, "%o %s", &states[i].Mode, &sum); err != nil {
			return nil, fmt.Errorf("digest %s: %w", paths[i], err)
		}
		states[i].Digest = digest.NewDigestFromEncoded(digest.SHA256, sum)
	}
	return states, nil
}

// Unit is the state of a systemd unit. One that does not exist is neither.
type Unit struct{ Active, Enabled bool }

// Unit asks systemd about a unit, or Windows about a service.
func (r Reader) Unit(ctx context.Context, name string) (Unit, error) {
	if r.Windows {
		units, err := askFor[Unit](ctx, r, "Get-Unit", name)
		return cmp.Or(units...), err
	}
	output, err := r.findOne(ctx, unitItem, name)
	return Unit{strings.Contains(output, "ActiveState=active\n"), strings.Contains(output, "UnitFileState=enabled\n")}, err
}

// Images names the images of Kubernetes that pass one of some filters of containerd's, which hold no space.
// There are none while containerd is down. A full list would take several times as long, as it adds up sizes.
func (r Reader) Images(ctx context.Context, filters ...string) ([]string, error) {
	if r.Windows {
		return askFor[string](ctx, r, "Get-Images", filters...)
	}
	output, err := r.findOne(ctx, imagesItem, strings.Join(filters, " "))
	return strings.Fields(output), err
}

// Journal is the last lines that a unit logged.
func (r Reader) Journal(ctx context.Context, unit string, lines int) (string, error) {
	return r.askEither(ctx, Script("read the journal", `journalctl --quiet --no-pager --output=cat --unit "$1" --lines "$2"`, unit, strconv.Itoa(lines)),
		"Get-Log")
}

// Boot is the ID of the machine's present boot, as its kubelet reports it.
func (r Reader) Boot(ctx context.Context) (string, error) {
	id, err := r.askEither(ctx, Script("read the boot's ID", `cat /proc/sys/kernel/random/boot_id`), "Get-Boot")
	return strings.TrimSpace(id), err
}

// Container is the latest run of one of a pod's containers.
type Container struct {
	ID, Name string
	Running  bool
	// Restarts counts the runs before this one.
	Restarts int
}

// Containers lists the containers of a namespace's pods. It needs no API server.
func (r Reader) Containers(ctx context.Context, namespace string) ([]Container, error) {
	output, err := r.ask(ctx, Program("crictl", "ps", "--all", "--output=json", "--label", "io.kubernetes.pod.namespace="+namespace))
	if err != nil {
		return nil, err
	}
	var list struct {
		Containers []struct {
			ID, State string
			Metadata  struct {
				Name    string
				Attempt int
			}
		}
	}
	if err := json.Unmarshal([]byte(output), &list); err != nil {
		return nil, fmt.Errorf("read the output of crictl: %w", err)
	}
	var containers []Container
	seen := map[string]bool{}
	// crictl lists the newest first.
	for _, entry := range list.Containers {
		if !seen[entry.Metadata.Name] {
			seen[entry.Metadata.Name] = true
			containers = append(containers, Container{entry.ID, entry.Metadata.Name, entry.State == "CONTAINER_RUNNING", entry.Metadata.Attempt})
		}
	}
	return containers, nil
}

// ContainerLog is the last lines that a container logged.
func (r Reader) ContainerLog(ctx context.Context, id string, lines int) (string, error) {
	return r.ask(ctx, Script("read a container's log", `crictl logs --tail "$1" "$2" 2>&1`, strconv.Itoa(lines), id))
}

// Packages gives those of some names that dpkg, or else rpm, has installed.
func (r Reader) Packages(ctx context.Context, debs bool, names ...string) ([]string, error) {
	output, err := r.ask(ctx, Script("list packages", map[bool]string{true: installedDebs, false: installedRPMs}[debs], names...))
	return strings.Fields(output), err
}

// Disk is a line of AskDisks for the file system on which a folder is or would be.
func (r Reader) Disk(ctx context.Context, folder string) (string, error) {
	return r.ask(ctx, Script("measure "+folder, `d=$1; while [ ! -e "$d" ]; do d=$(dirname "$d"); done; stat -fc '%n %S %b %a %c %d' "$d"`, folder))
}
