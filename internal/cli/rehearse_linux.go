package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/lab"
)

func (a *app) rehearseCommand() *cobra.Command {
	command := &cobra.Command{Use: "rehearse", Short: "Apply the file to twins of its hosts, then remove them", Args: cobra.NoArgs}
	bundle := bundleFlag(command)
	keep := command.Flags().Bool("keep", false, "leave the lab running, to look around")
	command.RunE = operation(func(command *cobra.Command, _ []string) (err error) {
		ctx := command.Context()
		input, err := a.loadForApply(formatText)
		if err != nil {
			return err
		}
		source, err := openBundle(*bundle)
		if err != nil {
			return err
		}
		defer source.Close()
		name := input.File.Name
		if _, err := lab.Open(name); err == nil {
			return fmt.Errorf("the lab %s exists already, and rehearse would delete it; run 'slipway lab down' first", name)
		} else if !errors.Is(err, lab.ErrNoLab) {
			return err
		}
		defer func() {
			if *keep {
				return
			}
			// A lab left behind matters more than the exit status of apply, which has had its say.
			if downErr := a.endLab(context.WithoutCancel(ctx), name); downErr != nil {
				err = downErr
			}
		}()
		if err := a.startLab(ctx, &input.File.Cluster); err != nil {
			return err
		}
		return a.applyInLab(ctx, name, *bundle)
	})
	return command
}

func (a *app) applyInLab(ctx context.Context, name, bundle string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	apply := exec.CommandContext(ctx, self, "lab", "exec", "--name", name, "--", self, "apply", "--yes", "--file", a.file, "--bundle", bundle)
	apply.Stdout, apply.Stderr = os.Stdout, os.Stderr
	apply.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	apply.Cancel, apply.WaitDelay = func() error { return apply.Process.Signal(os.Interrupt) }, 30*time.Second
	err = apply.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 {
		return exitStatus(exit.ExitCode())
	}
	return err
}
