package host

import (
	"context"
	"errors"
	"io"
	"net"
	"os/exec"
	"syscall"
)

// local is the machine on which Slipway runs.
type local struct {
	open context.Context //nolint:containedctx // it stands for the connection
	end  context.CancelFunc
}

func newLocal() (Transport, error) {
	open, end := context.WithCancel(context.Background())
	return local{open, end}, nil
}

// Run leaves the command to end by itself when ctx ends, as one over SSH would.
func (l local) Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	out, errOut := &detachable{w: stdout}, &detachable{w: stderr}
	defer out.detach()
	defer errOut.detach()
	command := exec.Command("/bin/sh", append([]string{"-c", `exec "$@"`, "sh"}, args...)...)
	// In a session of its own, Ctrl-C does not cut it off in the middle.
	command.Dir, command.Env, command.SysProcAttr = "/", childEnvironment(), &syscall.SysProcAttr{Setsid: true}
	command.Stdout, command.Stderr = out, errOut
	input, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	defer input.Close()
	go func() {
		if stdin != nil {
			_, _ = io.Copy(input, stdin) // the command judges input that is cut short
		}
		_ = input.Close()
	}()
	done := make(chan error, 1)
	go func() { done <- command.Wait() }()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-l.open.Done():
		return net.ErrClosed
	case err = <-done:
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return ExitStatus(exit.ExitCode())
	}
	return err
}

func (local) Dial(ctx context.Context, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", address)
}

func (l local) Close() error {
	l.end()
	return nil
}
