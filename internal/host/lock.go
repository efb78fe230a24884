package host

import (
	"bufio"
	"context"
	"crypto/rand"
	_ "embed" // for the script
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
)

//go:embed lock.sh
var lockScript string

// lockFolder is in memory, so a reboot frees the lock. Tests move it.
var lockFolder = "/run/slipway"

// A holder that has sent no beat for lockLife is taken to be dead.
var beatEvery, lockLife = 3 * time.Second, 30 * time.Second

// fenceScript runs a command only for the lock's holder, and makes the next holder wait for its end.
const fenceScript = `exec 8>>"$1/work"; flock --shared 8; { read -r id <"$1/holder"; } 2>/dev/null && [ "$id" = "$2" ] || ` +
	`{ echo "this run no longer holds the lock" >&2; exit 1; }; shift 2; exec "$@"`

// LockedError is a lock that another run holds.
type LockedError struct{ Host, Holder string }

func (e *LockedError) Error() string {
	return fmt.Sprintf("%s is locked by %s. Wait for that run; if it has died, the lock frees itself within %s", e.Host, e.Holder, lockLife)
}

// ErrLockLost is what a run gets that was asleep or cut off for longer than the lock lives.
var ErrLockLost = errors.New("this run has lost its lock, as it was asleep or cut off, and another may have taken over")

// lease is this run's hold on one host.
type lease struct {
	id string
	// confirmed is when the last beat that the host answered was sent. It is by the wall clock, which also runs while a laptop sleeps.
	confirmed atomic.Int64
}

// lapsed is false for no lease.
func (l *lease) lapsed() bool {
	return l != nil && time.Since(time.Unix(0, l.confirmed.Load())) > lockLife
}

// Lock makes this run the only one that can change the host, until Close. holder is what others are told.
// It returns once the commands of an earlier holder have ended, and calls busy before it waits for those.
func (h *Host) Lock(ctx context.Context, holder string, busy func()) error {
	held := &lease{id: rand.Text()}
	held.confirmed.Store(time.Now().UnixNano())
	stdin, beats := io.Pipe()
	output, stdout := io.Pipe()
	go func() {
		var stderr strings.Builder
		values := []string{held.id, holder, strconv.Itoa(int(lockLife.Seconds())), strconv.FormatBool(h.Local)}
		args := append([]string{"bash", "-c", lockScript, "lock", lockFolder}, values...)
		if h.Windows {
			args = call{lockLibrary, "Lock-Host", values}.words("")
		}
		err := h.transport.Run(context.WithoutCancel(ctx), args, stdin, stdout, &stderr)
		err = &CommandError{"take the lock", LastLines(stderr.String(), 3), errors.Join(err, errors.New("its shell ended"))}
		_, _ = stdin.CloseWithError(err), stdout.CloseWithError(err)
	}()
	asking, cancel := await.Within(ctx, time.Minute)
	defer cancel()
	answers, giveUp := bufio.NewReader(output), context.AfterFunc(asking, func() { _ = stdout.CloseWithError(asking.Err()) })
	answer, err := answers.ReadString('\n')
	giveUp()
	if other, taken := strings.CutPrefix(answer, "taken "); taken {
		err = &LockedError{h.name, strings.TrimSpace(other)}
	}
	if err != nil {
		return errors.Join(err, beats.Close())
	}
	go held.beat(beats, answers)
	h.lease = held
	if answer == "busy\n" {
		busy()
		_, err = h.run(ctx, 20*time.Minute,
			Script("wait for a command that an earlier run started", `flock "$1/work" true`, lockFolder).Or(lockLibrary, "Wait-Work"))
	}
	return err
}

// beat ends with the connection.
func (l *lease) beat(beats io.Writer, answers *bufio.Reader) {
	for ticks := time.Tick(beatEvery); ; <-ticks {
		sent := time.Now()
		if _, err := io.WriteString(beats, "\n"); err != nil {
			return
		}
		if _, err := answers.ReadString('\n'); err != nil {
			return
		}
		l.confirmed.Store(sent.UnixNano())
	}
}

// Holds reports whether this run has the host's lock.
func (h *Host) Holds() bool { return h.lease != nil && !h.lease.lapsed() }

// fencedConn keeps a run that has lost its lock from the API too.
type fencedConn struct {
	net.Conn
	lease *lease
}

func (c fencedConn) Write(p []byte) (int, error) {
	if c.lease.lapsed() {
		return 0, ErrLockLost
	}
	return c.Conn.Write(p)
}
