package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/slipway-k8s/slipway/internal/await"
)

// sshTransport is the one connection to a host. It runs commands as the user who logged in.
type sshTransport struct {
	client *ssh.Client
	// way is how the host was reached. It is nil for a way that leads nowhere else.
	way dialFunc
	// sessions stays below sshd's default MaxSessions of 10.
	sessions chan struct{}
}

const (
	connectTimeout = 15 * time.Second
	// A host that has answered nothing for silenceLimit is gone. TCP alone would take a quarter of an hour to notice.
	keepaliveEvery, silenceLimit = 10 * time.Second, time.Minute
)

func keepAlive(client *ssh.Client) {
	for range time.Tick(keepaliveEvery) {
		silence := time.AfterFunc(silenceLimit, func() { _ = client.Close() })
		_, _, err := client.SendRequest("keepalive@openssh.com", true, nil)
		silence.Stop()
		if err != nil {
			return
		}
	}
}

func (t *sshTransport) Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	return t.runLine(ctx, commandLine(args), stdin, &afterMark{w: stdout}, stderr)
}

// runLine leaves the command to end by itself when ctx ends: a command cut off in the middle is harder to resume.
func (t *sshTransport) runLine(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) error {
	select {
	case t.sessions <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	out, errOut := &detachable{w: stdout}, &detachable{w: stderr}
	defer out.detach()
	defer errOut.detach()
	done := make(chan error, 1)
	go func() {
		defer func() { <-t.sessions }()
		session, err := t.newSession(ctx)
		if err == nil {
			defer session.Close()
			defer context.AfterFunc(ctx, func() { _ = session.Close() })()
			session.Stdin, session.Stdout, session.Stderr = stdin, out, errOut
			err = session.Run(line)
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case err := <-done:
		if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
			return ExitStatus(exit.ExitStatus())
		}
		if err != nil {
			return fmt.Errorf("the SSH connection was lost: %w", err)
		}
		return nil
	}
}

// newSession waits for room. sshd counts a session for a moment after its end, and a hardened one allows only a few.
func (t *sshTransport) newSession(ctx context.Context) (session *ssh.Session, err error) {
	err = await.Until(ctx, 5*time.Minute, func(context.Context) error {
		if session, err = t.client.NewSession(); errors.As(err, new(*ssh.OpenChannelError)) {
			return fmt.Errorf("%w; set MaxSessions in its sshd_config to 4 or more", err)
		} else if err != nil {
			return await.Final(err)
		}
		return nil
	})
	return session, err
}

// detachable is for a session, which can outlive the call that owns the writer.
type detachable struct {
	mu sync.Mutex
	w  io.Writer
}

func (d *detachable) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.w.Write(p)
}

// ReadFrom has a smaller buffer than io.Copy's, as every host has sessions that idle for the whole run.
func (d *detachable) ReadFrom(r io.Reader) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{d}, r, make([]byte, 4<<10))
}

func (d *detachable) detach() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.w = io.Discard
}

// Dial takes the way to the host itself when its sshd forbids forwarding, as hardened ones do.
func (t *sshTransport) Dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := await.Within(ctx, connectTimeout)
	defer cancel()
	connection, err := t.client.DialContext(ctx, "tcp", address)
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok && refusal.Reason == ssh.Prohibited {
		if t.way == nil {
			return nil, fmt.Errorf("%w; set 'AllowTcpForwarding local' in that host's sshd_config", err)
		}
		return t.way(ctx, "tcp", address)
	}
	return connection, err
}

func (t *sshTransport) Close() error { return t.client.Close() }
