package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/ui"
	"github.com/slipway-k8s/slipway/internal/verify"
)

// applying is one run of apply.
type applying struct {
	*app
	*planning
	output *format
	yes    bool
	// news is where people read along: standard output, unless JSON goes there.
	news     io.Writer
	terminal *os.File
	// record is the full log, for whole lines.
	record io.Writer
}

type applyReport struct {
	planReport
	verify.Report
}

func (a *app) applyCommand() *cobra.Command {
	command := &cobra.Command{Use: "apply", Short: "Make the hosts the cluster that the file describes, and prove that it works", Args: cobra.NoArgs}
	run := &applying{app: a, planning: planningFlags(command), output: outputFlag(command)}
	run.probe = true
	command.Flags().BoolVarP(&run.yes, "yes", "y", false, "do not ask before changing anything")
	command.Flags().DurationVar(&run.wait, "wait", 5*time.Minute, "how long a node or workload may take to become ready")
	logPath := command.Flags().String("log", "", "the file for the full log (default: a new one in the user's cache folder)")
	command.RunE = operation(func(command *cobra.Command, _ []string) error {
		if run.wait <= 0 {
			return usageError{errors.New("--wait must be longer than 0")}
		}
		if err := run.open(a, *run.output); err != nil {
			return err
		}
		defer run.bundle.Close()
		log, err := a.openLog(*logPath, run.input.File.Name)
		if err != nil {
			return err
		}
		defer log.Close()
		run.news, run.terminal, run.record = a.stdout, os.Stdout, a.secrets.Writer(log)
		if *run.output == formatJSON {
			run.news, run.terminal = a.stderr, os.Stderr
		}
		ctx := command.Context()
		err = a.withSite(ctx, run.input.File, *run.output, run.parallel, func(site *cluster.Site) error { return run.apply(ctx, site) })
		if err == nil || errors.Is(err, errDeclined) || errors.As(err, new(exitStatus)) {
			return err
		}
		fmt.Fprintln(run.record, "apply failed:", err)
		if ctx.Err() != nil {
			err = errInterrupted
		}
		return fmt.Errorf("%s\nThe full log is %s. Run apply again to go on from here", strings.TrimSpace(err.Error()), log.Name())
	})
	return command
}

var errDeclined = errors.New("nothing was changed; answer yes, or give --yes")

func (run *applying) apply(ctx context.Context, site *cluster.Site) error {
	begun, name := time.Now(), run.input.File.Name
	made, err := run.plan(ctx, site)
	if err != nil {
		return err
	}
	printPlan(run.record, name, made, ui.Full)
	printPlan(run.news, name, made, ui.Brief)
	if made.Graph.ChangeCount() > 0 && !run.yes {
		if err := run.confirm(ctx); err != nil {
			return err
		}
		begun = time.Now()
	}
	if err := run.execute(ctx, made); err != nil {
		return err
	}
	fmt.Fprintln(run.news, "\nVerifying with real traffic:")
	report, err := site.Verify(ctx, "")
	if ctx.Err() != nil {
		return err
	}
	ui.Checks(io.MultiWriter(run.news, run.record), report)
	if *run.output == formatJSON {
		err = errors.Join(err, writeJSON(run.stdout, applyReport{reportOf(made), report}))
	}
	if report.Failed() {
		err = errors.Join(err, errors.New("the cluster is built, and does not pass verify"))
	}
	if err == nil {
		fmt.Fprintf(run.news, "\nThe cluster %s is up (%s). 'slipway kubeconfig' prints its kubeconfig.\n", name, time.Since(begun).Round(time.Second))
	}
	return err
}

func (run *applying) confirm(ctx context.Context) error {
	fmt.Fprint(run.stderr, "Go ahead? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no input is no consent
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errDeclined
}

func (run *applying) execute(ctx context.Context, made *cluster.Plan) error {
	show, record := ui.Lines(run.news), ui.Lines(run.record)
	if descriptor := int(run.terminal.Fd()); term.IsTerminal(descriptor) && os.Getenv("TERM") != "dumb" {
		board := ui.NewBoard(run.terminal, made.Graph.Steps(), func() (int, int) {
			// A terminal that does not know its size says 0 by 0.
			columns, rows, _ := term.GetSize(descriptor)
			return cmp.Or(columns, 80), cmp.Or(rows, 24)
		})
		defer board.Close()
		show = board.Observe
	}
	return made.Run(ctx, func(step *plan.Step, state plan.State) {
		show(step, state)
		record(step, state)
	})
}
