// Package cli turns flags into calls, and results into output and exit codes.
package cli

import (
	"context"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/workflow"
)

// app is what every command shares.
type app struct {
	// file is the cluster file's path.
	file    string
	secrets *redact.Set
	// stdout and stderr mask the run's secrets.
	stdout, stderr io.Writer
	// log discards, except in commands that keep a full log.
	log *slog.Logger
}

// Main runs the process's command line and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for a clean stop. A second one then ends the process.
	context.AfterFunc(ctx, stop)

	secrets := new(redact.Set)
	a := &app{secrets: secrets, stdout: secrets.Writer(os.Stdout), stderr: secrets.Writer(os.Stderr), log: slog.New(slog.DiscardHandler)}
	command, err := a.root().ExecuteContextC(ctx)
	return a.exitCode(command, err)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "slipway",
		Short:         "Turn machines you own into a working Kubernetes cluster, from one file",
		Example:       "  slipway init ubuntu@192.168.64.11 ubuntu@192.168.64.21\n  slipway apply",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringVarP(&a.file, "file", "f", "cluster.yaml", "the cluster file")
	root.AddCommand(a.commands()...)
	return root
}

func (a *app) commands() []*cobra.Command {
	return append([]*cobra.Command{
		a.initCommand(), a.validateCommand(), forSlowHosts(a.checkCommand()), forSlowHosts(a.planCommand()), a.applyCommand(),
		forSlowHosts(a.verifyCommand()), forSlowHosts(a.statusCommand()), a.kubeconfigCommand(),
		forSlowHosts(a.backupCommand()), a.restoreCommand(),
		a.upkeepCommand("reboot", "Drain, reboot and uncordon hosts in turn", workflow.Reboot, "The hosts are back."),
		a.certsCommand(), a.resetCommand(),
		forSlowHosts(a.doctorCommand()), a.inspectCommand(), a.renderCommand(), a.explainCommand(), schemaCommand(),
		a.hostsCommand(), a.managerCommand(), a.agentCommand(), a.cniCommand(),
		a.bundleCommand(), a.importCommand(), a.versionCommand(), a.versionsCommand(),
	}, a.labCommands()...)
}

// group is a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error { return command.Help() }}
	parent.AddCommand(commands...)
	parent.Example, _, _ = strings.Cut(commands[0].Example, "\n")
	return parent
}
