package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
)

// The digest comes first on standard input, because that of a file with a password would give the password away.
// The dot keeps the kubelet from reading half a static pod. Without -d, the sync of uutils waits for every file system.
const writeScript = `read -r digest; umask 022; mkdir -p "$1"; new=$(mktemp "$1/.slipway.XXXXXX"); trap 'rm -f "$new"' EXIT; chmod "$3" "$new"; cat >"$new"; ` +
	`[ "$(sha256sum <"$new")" = "$digest  -" ] || ` + cutShort + `sync -d "$new"; mv -fT "$new" "$2"; ` + relabel + `sync -d "$1"`

const cutShort = `{ echo "the content arrived damaged or cut short" >&2; exit 1; }; `

// relabel gives the file $2 the SELinux label that belongs to its path.
const relabel = `if [ -e /sys/fs/selinux/enforce ]; then restorecon "$2" || true; fi; `

// Write replaces a file, or leaves it as it was. The host checks that the content has the digest.
func (h *Host) Write(ctx context.Context, name string, mode fs.FileMode, sum digest.Digest, content io.Reader) error {
	command := Script("write "+name, writeScript, path.Dir(name), name, fmt.Sprintf("%o", mode)).Or(writeLibrary, "Write-File")
	command.Stdin = io.MultiReader(strings.NewReader(sum.Encoded()+"\n"), content)
	_, err := h.Run(ctx, command)
	return err
}

// WriteText is Write for a small file.
func (h *Host) WriteText(ctx context.Context, name string, mode fs.FileMode, text string) error {
	return h.WriteAll(ctx, TextUpload(name, mode, text))
}

// Upload is a file whose content is checked as it is sent, so that the host need not read it again.
type Upload struct {
	Path   string
	Mode   fs.FileMode
	Digest digest.Digest
	Size   int64
	// Public is true for an artifact, which hosts may fetch from each other.
	Public bool
	// Open gives a reader whose last Read fails unless the content has the digest.
	Open func() (io.ReadCloser, error)
}

// TextUpload is that of a small file.
func TextUpload(name string, mode fs.FileMode, text string) Upload {
	return Upload{name, mode, digest.FromString(text), int64(len(text)), false,
		func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }}
}

// DigestFolder has the digest of each large file that Slipway wrote, which spares every later run from reading them all.
// One counts only while its file has the same stamp, which any change to the file renews. Tests move it.
var DigestFolder = "/var/cache/slipway"

const (
	// large is the size from which a file is worth remembering and sharing.
	large     = 1 << 20
	stampForm = `'%a %i %s %.9Z'`
	// remember is for the file $2, whose digest is $digest. It costs only time when it fails.
	remember = `[ "${2#"$memory"}" != "$2" ] || ` +
		`{ mkdir -p "$memory" && echo "$(stat -c ` + stampForm + ` "$2") $digest" >"$memory/${2##*/}"; } 2>/dev/null || true; `
)

// Each file comes as its size and digest, its bytes, and the digest again. That seal comes only if the bytes were right.
const writeAllScript = `memory=$1 large=$2 new=; shift 2; umask 022; trap 'rm -f "$new"' EXIT; while [ $# -gt 0 ]; do folder=${2%/*}/; ` +
	`read -r size digest || ` + cutShort +
	`[ -d "$folder" ] || mkdir -p "$folder"; new=$(mktemp "$folder.slipway.XXXXXX"); chmod "$1" "$new"; ` +
	`dd bs=1M iflag=count_bytes,fullblock count="$size" conv=fsync status=none of="$new"; read -r seal && [ "$seal" = "$digest" ] || ` + cutShort +
	`mv -fT "$new" "$2"; ` + relabel + `sync -d "$folder"; if [ "$size" -gt "$large" ]; then ` + remember + `fi; shift 2; done`

// WriteAll replaces files in their order. Each is whole, or as it was.
func (h *Host) WriteAll(ctx context.Context, uploads ...Upload) error {
	for {
		index := slices.IndexFunc(uploads, func(u Upload) bool { return u.Public && u.Size > large })
		if index < 0 || !h.Shares() {
			return h.send(ctx, uploads...)
		}
		if err := h.send(ctx, uploads[:index]...); err != nil {
			return err
		}
		if err := h.share(ctx, uploads[index]); err != nil {
			return err
		}
		uploads = uploads[index+1:]
	}
}

// send takes one round trip.
func (h *Host) send(ctx context.Context, uploads ...Upload) error {
	if h.Windows || len(uploads) == 0 {
		return eachUpload(uploads, func(u Upload, content io.Reader) error { return h.Write(ctx, u.Path, u.Mode, u.Digest, content) })
	}
	args, name := []string{DigestFolder, fmt.Sprint(large)}, "write "+uploads[0].Path
	for _, u := range uploads {
		args = append(args, fmt.Sprintf("%o", u.Mode), u.Path)
	}
	if len(uploads) > 1 {
		name += " and more"
	}
	input, feed := io.Pipe()
	sent := make(chan error, 1)
	go func() {
		err := eachUpload(uploads, func(u Upload, content io.Reader) error {
			_, err := io.Copy(feed, io.MultiReader(strings.NewReader(fmt.Sprintln(u.Size, u.Digest.Encoded())), content,
				strings.NewReader(u.Digest.Encoded()+"\n")))
			return err
		})
		sent <- errors.Join(err, feed.Close())
	}()
	command := Script(name, writeAllScript, args...)
	command.Stdin = input
	_, err := h.Run(ctx, command)
	_ = input.Close() // it never fails
	if cause := <-sent; !errors.Is(cause, io.ErrClosedPipe) && cause != nil {
		return cause
	}
	return err
}

func eachUpload(uploads []Upload, send func(Upload, io.Reader) error) error {
	for _, u := range uploads {
		content, err := u.Open()
		if err != nil {
			return err
		}
		if err := errors.Join(send(u, content), content.Close()); err != nil {
			return err
		}
	}
	return nil
}

// RemovePartial is the command that deletes what a killed write has left beside some files. No write to their folders may be under way.
func RemovePartial(files ...string) Command {
	return Script("delete half-written files", `for f; do rm -f "${f%/*}"/.slipway.??????; done`, files...)
}

// Rename is the command that puts a large file, whose digest is known, in another's place.
func Rename(from, to string, sum digest.Digest) Command {
	return Script("replace "+to, `digest=$3 memory=$4; mv -fT "$1" "$2"; `+relabel+`sync -d "${2%/*}"; `+remember, from, to, sum.Encoded(), DigestFolder)
}
