package host

import (
	"cmp"
	"context"
	"crypto/rand"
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

// askEach runs a script's body for each argument as $f, and returns what it printed for each.
// A random mark parts them, which costs the host no process.
func (r Reader) askEach(ctx context.Context, name, body string, args []string) ([]string, error) {
	mark := rand.Text()
	output, err := r.ask(ctx, Script(name, `mark=$1 turn=0; shift; printf %s "$mark"; for f; do `+body+`; printf %s "$mark"; done`, append([]string{mark}, args...)...))
	parts := strings.Split(output, mark)
	if err == nil && len(parts) != len(args)+2 {
		err = fmt.Errorf("%s: the answer is cut short", name)
	}
	if err != nil {
		return nil, err
	}
	return parts[1 : len(parts)-1], nil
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
	lines, err := r.askEach(ctx, "digest files", `if [ -f "$f" ]; then stamp=$(stat -Lc `+stampForm+` "$f") known=; { read -r known <`+Quote(DigestFolder)+`/"${f##*/}"; } 2>/dev/null || true; `+
		`if [ "${known% *}" = "$stamp" ]; then sum=${known##* }; else sum=$(sha256sum <"$f"); fi; printf "%s %s" "${stamp%% *}" "$sum"; fi`, paths)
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
	output, err := r.ask(ctx, Program("systemctl", "show", "--property=ActiveState,UnitFileState", name))
	return Unit{strings.Contains(output, "ActiveState=active\n"), strings.Contains(output, "UnitFileState=enabled\n")}, err
}

// Images gives the digest of each image that Kubernetes has on the host. It has none while containerd is down.
func (r Reader) Images(ctx context.Context) (map[string]digest.Digest, error) {
	return r.images(ctx)
}

func (r Reader) images(ctx context.Context, labels ...string) (map[string]digest.Digest, error) {
	output, err := r.askEither(ctx, Script("list images", `if systemctl is-active --quiet containerd; then ctr --namespace k8s.io images list ${1:+"labels.\"$1\"==true"}; fi`, labels...), "Get-Images")
	images := map[string]digest.Digest{}
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) > 2 && fields[0] != "REF" {
			images[fields[0]] = digest.Digest(fields[2])
		}
	}
	return images, err
}

// Journal is the last lines that a unit logged.
func (r Reader) Journal(ctx context.Context, unit string, lines int) (string, error) {
	return r.askEither(ctx, Script("read the journal", `journalctl --quiet --no-pager --output=cat --unit "$1" --lines "$2"`, unit, strconv.Itoa(lines)), "Get-Log")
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

// EtcdMembers is the JSON of the members that the host's own etcd knows. From etcd 3.6 on, that needs no quorum.
func (r Reader) EtcdMembers(ctx context.Context) (string, error) {
	return r.ask(ctx, Script("list etcd's members", `etcdctl member list --write-out=json --consistency=s 2>/dev/null || etcdctl member list --write-out=json`))
}

// EtcdHealth is the JSON of each member's health. It comes with an error when one is not healthy.
func (r Reader) EtcdHealth(ctx context.Context) (string, error) {
	return r.ask(ctx, Program("etcdctl", "endpoint", "health", "--cluster", "--command-timeout=3s", "--write-out=json"))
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

// PinnedImages gives the digest of each name of an image that Slipway has loaded and pinned.
func (r Reader) PinnedImages(ctx context.Context) (map[string]digest.Digest, error) {
	return r.images(ctx, ImageLabel)
}

// ImageLabel marks the images that Slipway has pinned.
const ImageLabel = "slipway/pinned"
