package etcd

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/netip"
	"path"
	"strconv"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/host"
)

// Tools is the folder of etcd's own programs on a host.
const Tools = "/usr/local/lib/slipway"

// Each sends a file's size and time, then the file. A fresh snapshot has no name while it is sent, so nothing is left if this is cut off.
const (
	sendFile = `exec 3<"$1"; stat -Lc '%s %Y' /proc/self/fd/3; exec cat <&3`
	sendNew  = `umask 077; mkdir -p ` + host.SnapshotFolder + `; d=$(mktemp -d ` + host.SnapshotFolder + `/.fresh.XXXXXX); trap 'rm -r "$d"' EXIT; ` +
		`timeout 30m etcdctl snapshot save "$d/db" >/dev/null; exec 3<"$d/db"; rm -r "$d"; stat -Lc '%s %Y' /proc/self/fd/3; exec cat <&3`
)

// Fetch gives use a snapshot, its size and its time. The snapshot is a file on the host, or with no file a fresh one.
func Fetch(ctx context.Context, machine *host.Host, file string, use func(size int64, taken time.Time, snapshot io.Reader) error) error {
	command := host.Script("take a snapshot of etcd", sendNew)
	if file != "" {
		command = host.Script("read "+file, sendFile, file)
	}
	stream := outputOf(ctx, machine, command)
	defer stream.Close()
	var size, seconds int64
	if _, err := fmt.Fscanln(stream, &size, &seconds); err != nil {
		return err
	}
	return use(size, time.Unix(seconds, 0).UTC(), stream)
}

// Download streams a file of a host's, and keeps it out of the log.
func Download(ctx context.Context, machine *host.Host, file string) io.ReadCloser {
	return outputOf(ctx, machine, host.Script("read "+file, `exec cat <"$1"`, file))
}

func outputOf(ctx context.Context, machine *host.Host, command host.Command) io.ReadCloser {
	stream, stdout := io.Pipe()
	command.Stdout = stdout
	go func() {
		_, err := machine.Run(ctx, command)
		stdout.CloseWithError(err)
	}()
	return stream
}

// Snapshot is one that can be restored.
type Snapshot struct {
	Open   func() (io.ReadCloser, error)
	Digest digest.Digest
	Taken  time.Time
	// Raw is true for a copy of the database itself, which lacks a snapshot's own checksum.
	Raw bool
}

const restoreScript = `data=$1; shift; trap 'rm -rf "$data/.restored" "$data/.snapshot"' EXIT; rm -rf "$data/.restored"; chmod 700 "$data"; ` +
	Tools + `/etcdutl snapshot restore "$data/.snapshot" --data-dir "$data/.restored" "$@"; mv -T "$data/.restored/member" "$data/member"; sync -f "$data"`

// Restore makes a folder that holds no etcd the data of a new etcd, with one member.
func (s Snapshot) Restore(ctx context.Context, machine *host.Host, folder, name string, address netip.Addr) error {
	content, err := s.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := machine.Write(ctx, path.Join(folder, ".snapshot"), 0o600, s.Digest, content); err != nil {
		return err
	}
	// Clients must never see a revision twice, or they keep what they have cached. The part that grows with the
	// snapshot's age covers all that a busy cluster wrote since, and a second restore of the same snapshot.
	bump := 1_000_000_000 + 10_000*max(0, int64(time.Since(s.Taken).Seconds()))
	peer := fmt.Sprintf("https://%s:2380", address)
	_, err = machine.Run(ctx, host.Script("restore etcd", restoreScript, folder, "--name", name,
		"--initial-cluster", name+"="+peer, "--initial-advertise-peer-urls", peer,
		"--initial-cluster-token", rand.Text(), "--bump-revision", strconv.FormatInt(bump, 10), "--mark-compacted",
		"--skip-hash-check="+strconv.FormatBool(s.Raw)))
	return err
}
