package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/lab"
)

func (a *app) rehearseCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "rehearse", Short: "Apply the file to twins of its hosts, then remove them",
		Example: "  slipway rehearse --bundle bundle.tar --keep\n  slipway rehearse --vm w1 --wait 30m",
	}
	options := twinFlags(forSlowHosts(command))
	p := planningFlags(command, new(cluster.Request))
	keep := command.Flags().Bool("keep", false, "leave the lab running, to look around")
	command.RunE = operation(func(command *cobra.Command, moreVMs []string) (err error) {
		options.VMs = append(options.VMs, moreVMs...)
		ctx := command.Context()
		if err := p.open(a, formatText); err != nil {
			return err
		}
		defer p.close()
		name := p.input.File.Name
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
		// The lab has no uplink, and apply finds in the cache what is downloaded now.
		platforms := []artifact.Platform{artifact.Platform("linux/" + runtime.GOARCH)}
		if options.Arch == lab.ARM64 {
			platforms = append(platforms, "linux/arm64")
		}
		if _, err := cluster.Gather(ctx, p.input.File, nil, p.request.Supplier, platforms); err != nil {
			return err
		}
		if err := a.startLab(ctx, &p.input.File.Cluster, *options); err != nil {
			return err
		}
		return a.applyInLab(ctx, name, p, command.Flag("wait").Value.String())
	})
	return command
}

func (a *app) applyInLab(ctx context.Context, name string, p *planning, wait string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	apply := exec.CommandContext(ctx, self, "lab", "exec", "--name", name, "--", self, "apply", "--yes", "--file", a.file, "--bundle", p.bundlePath,
		"--parallel", strconv.Itoa(p.request.Parallel), "--wait", wait)
	apply.Stdout, apply.Stderr = os.Stdout, os.Stderr
	apply.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	apply.Cancel, apply.WaitDelay = func() error { return apply.Process.Signal(os.Interrupt) }, 30*time.Second
	err = apply.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 {
		return exitStatus(exit.ExitCode())
	}
	return err
}
