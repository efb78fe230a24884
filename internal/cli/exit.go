package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/ui"
)

// exitStatus ends the process with a code, once the command has said why.
type exitStatus int

const (
	exitFailed   exitStatus = 1
	exitUsage    exitStatus = 2
	exitFindings exitStatus = 3
	exitChanges  exitStatus = 4
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

var errInterrupted = errors.New("interrupted")

// usageError is a wrong command line that only the command itself can notice.
type usageError struct{ error }

// operationError is a command that was called rightly and failed.
type operationError struct{ error }

func (e operationError) Unwrap() error { return e.error }

// operation wraps every command's body. Any error from outside one is cobra's, and so a wrong usage.
func operation(body func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if err := body(command, args); err != nil {
			return operationError{err}
		}
		return nil
	}
}

func (a *app) exitCode(command *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if errors.Is(err, context.Canceled) {
		err = operationError{errInterrupted}
	}
	fmt.Fprintf(a.stderr, "slipway: %s\n", ui.Printable(err.Error()))
	if errors.As(err, new(operationError)) && !errors.As(err, new(usageError)) {
		return int(exitFailed)
	}
	fmt.Fprintf(a.stderr, "Run '%s --help' for usage.\n", command.CommandPath())
	return int(exitUsage)
}
