package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/lab"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/ui"
)

func (a *app) labCommands() []*cobra.Command {
	parent := group("lab", "Run throw-away twins of the file's hosts, on an isolated network", a.labUp(), a.labExec(), a.labDown(), a.labList(),
		a.labPower("stop", "Pull the plug of twins", (*lab.Lab).Stop),
		a.labPower("start", "Power twins on", (*lab.Lab).Start),
		a.labPower("reboot", "Cut the power of twins, then restore it", (*lab.Lab).Reboot),
		a.labPower("cut", "Pull the network cable of twins", (*lab.Lab).Cut),
		a.labPower("mend", "Plug the network cable of twins back in", (*lab.Lab).Mend),
		a.labPower("wipe", "Give twins a blank system", (*lab.Lab).Wipe))
	process := &cobra.Command{
		Use: lab.ProcessCommand, Hidden: true, Args: cobra.ExactArgs(3),
		RunE: operation(func(command *cobra.Command, args []string) error {
			return lab.RunProcess(command.Context(), args[0], args[1], args[2])
		}),
	}
	return []*cobra.Command{parent, a.rehearseCommand(), process}
}

func (a *app) labUp() *cobra.Command {
	command := &cobra.Command{
		Use: "up", Short: "Start the twins, or those that are missing",
		Example: "  slipway lab up --debian 13\n  slipway lab up --vm w1 w2 --image server.qcow2",
	}
	options := twinFlags(command)
	command.RunE = operation(func(command *cobra.Command, moreVMs []string) error {
		options.VMs = append(options.VMs, moreVMs...)
		input, err := a.load(formatText)
		if err != nil {
			return err
		}
		return a.startLab(command.Context(), &input.File.Cluster, *options)
	})
	return command
}

// twinFlags are for a command that makes twins. Its arguments are the further hosts of '--vm w1 w2'.
func twinFlags(command *cobra.Command) *lab.Options {
	options := new(lab.Options)
	command.Flags().IntVar((*int)(&options.Debian), "debian", int(lab.DefaultDebian), "the release of Debian for new twins: 12 or 13")
	command.Flags().StringSliceVar(&options.VMs, "vm", nil, "the hosts whose twins boot their own kernel, in QEMU")
	command.Flags().StringVar(&options.Image, "image", "", "with --vm, a cloud image that those twins get in place of Debian")
	command.Flags().StringVar((*string)(&options.Arch), "arch", string(lab.AMD64), "with --vm, the processor of those twins: amd64 or arm64")
	command.Args = func(command *cobra.Command, args []string) error {
		options.Arch = lab.Arch(strings.ToLower(strings.TrimSpace(string(options.Arch))))
		switch {
		case options.Arch != lab.AMD64 && options.Arch != lab.ARM64:
			return errors.New("--arch takes amd64 or arm64")
		case options.Arch == lab.ARM64 && options.Image != "":
			return errors.New("--image boots from a BIOS, which arm64 lacks; leave one of --image and --arch out")
		case !options.Debian.IsKnown():
			return errors.New("--debian takes 12 or 13")
		case len(options.VMs) > 0:
			return nil
		case options.Image != "" || options.Arch != lab.AMD64:
			return errors.New("--image and --arch are for the hosts that --vm names")
		}
		return cobra.NoArgs(command, args)
	}
	return options
}

func (a *app) startLab(ctx context.Context, cluster *spec.Cluster, options lab.Options) error {
	started, err := lab.Up(ctx, cluster, options, func(news string) { fmt.Fprintln(a.stderr, "lab:", news) })
	if err == nil {
		fmt.Fprintf(a.stdout, "The lab %s is up, with %s.\n", started.Name, ui.Count(len(started.Hosts), "host"))
	}
	return err
}

// labName is the lab that --name or the file names, or else the only one there is. It is empty when there is none.
func (a *app) labName(command *cobra.Command) (string, error) {
	if name := command.Flag("name").Value.String(); name != "" {
		return strings.ToLower(name), nil
	}
	// Only the name matters, so a file that has since been broken still finds its lab.
	file, err := spec.Load(a.file)
	if err == nil && file.Name != "" {
		return file.Name, nil
	}
	if command.Flag("file").Changed {
		return "", errors.Join(err, fmt.Errorf("%s names no cluster; choose a lab with --name", a.file))
	}
	names, err := lab.Names()
	if len(names) > 1 {
		return "", usageError{fmt.Errorf("there are several labs (%s); choose one with -f or --name", strings.Join(names, ", "))}
	}
	return strings.Join(names, ""), err
}

func (a *app) openLab(command *cobra.Command) (*lab.Lab, error) {
	name, err := a.labName(command)
	if err != nil {
		return nil, err
	}
	if name == "" {
		return nil, errors.New("there is no lab; start one with 'slipway lab up'")
	}
	return lab.Open(name)
}

func withLabName(command *cobra.Command) *cobra.Command {
	command.Flags().String("name", "", "the lab's name, in place of the file's")
	return command
}

func (a *app) labExec() *cobra.Command {
	command := withLabName(&cobra.Command{
		Use: "exec -- COMMAND [ARG...]", Short: "Run a command on the lab's LAN, with SSH to the twins ready to use", Args: cobra.MinimumNArgs(1),
		Example: "  slipway lab exec -- slipway apply --bundle bundle.tar\n  slipway lab exec -- ssh cp1",
		RunE: operation(func(command *cobra.Command, args []string) error {
			running, err := a.openLab(command)
			if err != nil {
				return err
			}
			return running.Exec(args)
		}),
	})
	command.Flags().SetInterspersed(false)
	return command
}

func (a *app) labDown() *cobra.Command {
	return withLabName(&cobra.Command{
		Use: "down", Short: "End the lab and delete its disks", Args: cobra.NoArgs,
		Example: "  slipway lab down",
		RunE: operation(func(command *cobra.Command, _ []string) error {
			name, err := a.labName(command)
			if err != nil || name == "" {
				return err
			}
			return a.endLab(command.Context(), name)
		}),
	})
}

func (a *app) endLab(ctx context.Context, name string) error {
	if err := lab.Down(ctx, name); err != nil {
		return fmt.Errorf("%w; run 'slipway lab down --name %s' again", err, name)
	}
	fmt.Fprintf(a.stdout, "The lab %s is down.\n", name)
	return nil
}

func (a *app) labPower(verb, short string, act func(*lab.Lab, context.Context, []lab.Host) error) *cobra.Command {
	command := withLabName(&cobra.Command{Use: verb + " HOST...", Short: short, Example: "  slipway lab " + verb + " cp1 w1\n  slipway lab " + verb + " --all"})
	all := command.Flags().Bool("all", false, "every host of the lab")
	command.RunE = operation(func(command *cobra.Command, names []string) error {
		if *all == (len(names) > 0) {
			return usageError{errors.New("name hosts, or give --all")}
		}
		running, err := a.openLab(command)
		if err != nil {
			return err
		}
		hosts := running.Hosts
		if !*all {
			if hosts, err = running.Select(names); err != nil {
				return usageError{err}
			}
		}
		return act(running, command.Context(), hosts)
	})
	return command
}

type labHostReport struct {
	Lab string `json:"lab"`
	lab.Host
	Running bool `json:"running"`
	VM      bool `json:"vm"`
}

func (a *app) labList() *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "Show the labs of this machine and their hosts", Args: cobra.NoArgs,
		Example: "  slipway lab list",
	}
	output := outputFlag(command)
	command.RunE = operation(func(*cobra.Command, []string) error {
		names, err := lab.Names()
		if err != nil {
			return err
		}
		report := struct {
			Hosts []labHostReport `json:"hosts"`
		}{[]labHostReport{}}
		for _, name := range names {
			found, err := lab.Open(name)
			if errors.Is(err, lab.ErrNoLab) {
				continue
			}
			if err != nil {
				return err
			}
			for _, host := range found.Hosts {
				report.Hosts = append(report.Hosts, labHostReport{name, host, found.Running(host), found.IsVM(host)})
			}
		}
		if *output == formatJSON {
			return writeJSON(os.Stdout, report)
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "LAB\tHOST\tADDRESS\tRUNNING\tVM")
		for _, host := range report.Hosts {
			fmt.Fprintf(table, "%s\t%s\t%s\t%t\t%t\n", host.Lab, host.Name, host.Address, host.Running, host.VM)
		}
		return table.Flush()
	})
	return command
}
