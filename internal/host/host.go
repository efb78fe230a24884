// Package host is the way to a machine: a Reader that can only look, and a Host that can also change it.
package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
)

// Transport runs commands on one machine, and opens connections from it.
type Transport interface {
	// Run returns an ExitStatus when the command ran and failed.
	Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error
	Dial(ctx context.Context, address string) (net.Conn, error)
	Close() error
}

// ExitStatus is the status of a command that failed.
type ExitStatus int

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// CommandError is a command that failed, with the end of what it said.
type CommandError struct {
	// Command is the command line, or a script's name.
	Command string
	Output  string
	Err     error
}

func (e *CommandError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s: %v\n%s", e.Command, e.Err, e.Output))
}

func (e *CommandError) Unwrap() error { return e.Err }

// Command is a program and its arguments. No shell ever reads an argument. Secrets belong in Stdin.
type Command struct {
	// Name stands for Args in messages.
	Name  string
	Args  []string
	Stdin io.Reader
	// Stdout, when set, gets the output, which then stays out of the log.
	Stdout io.Writer

	// values are a Script's own arguments. windows is what runs in its place there.
	values  []string
	windows call
	// lease is empty for a command that needs no lock.
	lease string
}

// Script is fixed shell text. Whatever varies reaches it as $1, $2 and so on.
func Script(name, text string, args ...string) Command {
	return Command{Name: name, Args: append([]string{"sh", "-euc", text, "sh"}, args...), values: args}
}

// Program is a command with no input.
func Program(args ...string) Command { return Command{Name: strings.Join(args, " "), Args: args} }

// words are what the machine's Transport takes.
func (r Reader) words(command Command) ([]string, error) {
	switch {
	case !r.Windows && command.lease != "":
		return append([]string{"sh", "-euc", fenceScript, "sh", lockFolder, command.lease}, command.Args...), nil
	case !r.Windows:
		return command.Args, nil
	case command.windows.function == "":
		return nil, errLinuxOnly
	}
	return command.windows.words(command.lease), nil
}

// Reader asks a machine the closed list of questions in query.go. None of them changes it.
type Reader struct {
	// Windows is true for a machine that runs PowerShell in place of sh.
	Windows bool

	name      string
	transport Transport
	log       *slog.Logger
	// lease is nil without the lock.
	lease   *lease
	batcher *batcher
}

// Host can change a machine.
type Host struct {
	Reader
	// Local is true for the machine on which Slipway runs. Direct is true for one that SSH reaches at its address in the cluster, with nothing between.
	Local, Direct bool

	// member is nil outside a Swarm.
	member *member
}

// New wraps a transport. Every command goes to the log.
func New(name string, transport Transport, log *slog.Logger) *Host {
	return &Host{Reader: Reader{name: name, transport: transport, log: log.With("host", name), batcher: new(batcher)}}
}

// Name is the host's name in the cluster file.
func (r Reader) Name() string { return r.name }

// Close ends the connection.
func (h *Host) Close() error { return h.transport.Close() }

// Dial opens a TCP connection from the machine.
func (h *Host) Dial(ctx context.Context, address string) (net.Conn, error) {
	if h.lease.lapsed() {
		return nil, ErrLockLost
	}
	connection, err := h.transport.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	return fencedConn{connection, h.lease}, nil
}

// Run runs a command and returns its standard output, which also goes to the log.
func (h *Host) Run(ctx context.Context, command Command) (string, error) {
	if h.lease != nil {
		command.lease = h.lease.id
	}
	output, err := h.run(ctx, commandTimeout, command)
	if output != "" {
		h.log.Info("output", "command", command.Name, "stdout", output)
	}
	return output, err
}

// RunAll runs commands in turn, until one fails.
func (h *Host) RunAll(ctx context.Context, commands ...Command) error {
	for _, command := range commands {
		if _, err := h.Run(ctx, command); err != nil {
			return err
		}
	}
	return nil
}

// A change may carry large files over a slow link. A question that takes minutes is stuck.
const commandTimeout, queryTimeout = time.Hour, 3 * time.Minute

func (r Reader) run(ctx context.Context, timeout time.Duration, command Command) (string, error) {
	if r.lease.lapsed() {
		return "", ErrLockLost
	}
	timeout = await.Scaled(ctx, timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it did not end within %s", timeout))
	defer cancel()
	var stdout, stderr bytes.Buffer
	started := time.Now()
	words, err := r.words(command)
	if err == nil {
		err = r.transport.Run(ctx, words, command.Stdin, cmp.Or(command.Stdout, io.Writer(&stdout)), &stderr)
	}
	// The function's name stands for its library.
	if r.Windows && len(words) > 0 {
		words = words[1:]
	}
	r.log.Info("ran", "args", words, "took", time.Since(started).Round(time.Millisecond), "stderr", stderr.String(), "error", err)
	if err != nil && r.lease.lapsed() {
		err = fmt.Errorf("%w; %w", err, ErrLockLost)
	}
	if err != nil {
		return stdout.String(), &CommandError{command.Name, LastLines(stderr.String(), 20), err}
	}
	return stdout.String(), nil
}

// Exited reports whether err is from a command that ran and ended with a failure.
func Exited(err error) bool { return errors.As(err, new(ExitStatus)) }

// LastLines is the end of a text.
func LastLines(text string, count int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}

// Reboot starts one. The connection may be gone before the command has said that it worked.
func (h *Host) Reboot(ctx context.Context) error {
	_, err := h.Run(ctx, Script("reboot", "systemctl reboot --no-block").Or("function Restart-Host { Restart-Computer -Force }", "Restart-Host"))
	if Exited(err) || errors.Is(err, ErrLockLost) {
		return err
	}
	return nil
}
