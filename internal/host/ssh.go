package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
)

// sshTransport is the one connection to a host.
type sshTransport struct {
	client *ssh.Client
	// prefix makes a command root's, with the same PATH and language on every system.
	prefix []string
	// sessions stays below sshd's default MaxSessions of 10.
	sessions chan struct{}
}

const (
	connectTimeout = 15 * time.Second
	// A host that has answered nothing for silenceLimit is gone. TCP alone would take a quarter of an hour to notice.
	keepaliveEvery, silenceLimit = 10 * time.Second, time.Minute
)

// ConnectError says why a host cannot be used, and what to do about it.
type ConnectError struct{ Reason, Fix string }

func (e *ConnectError) Error() string { return e.Reason + " " + e.Fix }

// Connect logs in and makes sure of root. Its error is a *ConnectError, unless ctx has ended.
func (k *Keyring) Connect(ctx context.Context, login Login) (Transport, error) {
	client, err := k.handshake(ctx, login)
	if ctx.Err() != nil && err != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	transport := &sshTransport{client: client, sessions: make(chan struct{}, 8)}
	go transport.keepAlive()
	if err := transport.becomeRoot(ctx, login); err != nil {
		_ = client.Close()
		return nil, err
	}
	return transport, nil
}

func (k *Keyring) handshake(ctx context.Context, login Login) (*ssh.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	config, err := k.clientConfig(login)
	if err != nil {
		return nil, err
	}
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", login.Address)
	if err != nil {
		return nil, explainDial(login, err)
	}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	connection, channels, requests, err := ssh.NewClientConn(socket, login.Address, config)
	if refusal, ok := errors.AsType[*ConnectError](err); ok {
		return nil, refusal
	}
	if err != nil && strings.Contains(err.Error(), "unable to authenticate") {
		return nil, &ConnectError{fmt.Sprintf("%s rejected every key for the user %s.", login.Address, login.User),
			"Check ssh.user, and add your key with ssh-copy-id. A key with a passphrase must be in ssh-agent."}
	}
	if err != nil {
		return nil, &ConnectError{fmt.Sprintf("%s did not finish the SSH handshake: %v.", login.Address, err), "Check that this port is sshd's, and read its log."}
	}
	return ssh.NewClient(connection, channels, requests), nil
}

func explainDial(login Login, err error) error {
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return &ConnectError{login.Address + " refused the connection.", "Start sshd there, or correct ssh.port."}
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return &ConnectError{"There is no route to " + login.Address + ".", "Check that the host is on and that the address is right."}
	}
	return &ConnectError{fmt.Sprintf("%s does not answer: %v.", login.Address, err), "Check that the host is on, that the address is right and that no firewall drops SSH."}
}

func (t *sshTransport) becomeRoot(ctx context.Context, login Login) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// sudo's own PATH lacks /usr/local on some systems, and kubeadm would copy a login's proxy into the control plane.
	environment := []string{"env", "--unset=HTTP_PROXY", "--unset=HTTPS_PROXY", "--unset=http_proxy", "--unset=https_proxy", "LC_ALL=C", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	var stdout, stderr strings.Builder
	prefixes := [][]string{append([]string{"sudo", "-n", "--"}, environment...), environment}
	if login.User == "root" {
		slices.Reverse(prefixes)
	}
	for _, t.prefix = range prefixes {
		stdout.Reset()
		err := t.Run(ctx, []string{"id", "-u"}, nil, &stdout, &stderr)
		switch {
		case err == nil && stdout.String() == "0\n":
			return nil
		case err != nil && !Exited(err):
			return &ConnectError{fmt.Sprintf("%s let %s log in and then ran no command: %v.", login.Address, login.User, err), "Read sshd's log there."}
		case err == nil && strings.Count(stdout.String(), "\n") != 1:
			return &ConnectError{fmt.Sprintf("The login shell of %s on %s prints text of its own: %.80q.", login.User, login.Address, stdout.String()),
				"Make its start-up files print nothing when the shell is not interactive."}
		}
	}
	return &ConnectError{fmt.Sprintf("The user %s on %s has no sudo without a password: %s.", login.User, login.Address, LastLines(stderr.String(), 1)),
		fmt.Sprintf("Log in as root, or put '%s ALL=(ALL) NOPASSWD: ALL' in a file under /etc/sudoers.d.", login.User)}
}

func (t *sshTransport) keepAlive() {
	for range time.Tick(keepaliveEvery) {
		silence := time.AfterFunc(silenceLimit, func() { _ = t.client.Close() })
		_, _, err := t.client.SendRequest("keepalive@openssh.com", true, nil)
		silence.Stop()
		if err != nil {
			return
		}
	}
}

// Run leaves the command to end by itself when ctx ends: a command cut off in the middle is harder to resume.
func (t *sshTransport) Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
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
		session, err := t.client.NewSession()
		if err == nil {
			defer session.Close()
			defer context.AfterFunc(ctx, func() { _ = session.Close() })()
			session.Stdin, session.Stdout, session.Stderr = stdin, out, errOut
			err = session.Run(quote(t.prefix, args))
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

func (d *detachable) detach() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.w = io.Discard
}

// quote makes the line from which the login shell gets back exactly these words.
func quote(prefix, args []string) string {
	var words []string
	for _, word := range append(prefix[:len(prefix):len(prefix)], args...) {
		words = append(words, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}
	return strings.Join(words, " ")
}

// Dial goes straight to the address when sshd forbids forwarding, as hardened ones do.
func (t *sshTransport) Dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	connection, err := t.client.DialContext(ctx, "tcp", address)
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok && refusal.Reason == ssh.Prohibited {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	return connection, err
}

func (t *sshTransport) Close() error { return t.client.Close() }
