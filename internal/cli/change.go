package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/ui"
	"github.com/slipway-k8s/slipway/internal/verify"
)

// change is one run of a command that changes hosts: it takes the lock, plans, asks, does and keeps a log.
type change struct {
	*app
	// verb is the command, as it is typed.
	verb    string
	output  *format
	request cluster.Request
	wait    func() time.Duration
	yes     bool
	abandon []string
	// withoutAPI is the consent to Loss.WithoutAPI.
	withoutAPI bool
	logPath    string
	// news is where people read along: standard output, unless JSON goes there.
	news     io.Writer
	terminal *os.File
	// record is the full log, for whole lines.
	record io.Writer
	// phases are the parts of the run that are no steps.
	phases []plan.Span
}

func (a *app) changeFlags(command *cobra.Command, verb string, wait time.Duration) *change {
	c := &change{app: a, verb: verb, output: outputFlag(command), request: cluster.Request{Parallel: defaultParallel, Probe: true}}
	command.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask before changing anything")
	c.wait = waitFlag(command, wait, "how long a node may take to drain or become ready, and a workload to start; "+
		"more than the default makes every deadline longer in proportion")
	command.Flags().StringVar(&c.logPath, "log", "", "the file for the full log (default: a new one in the user's cache folder)")
	return c
}

func (c *change) batchFlag(command *cobra.Command) {
	command.Flags().IntVar(&c.request.Batch, "batch", 0, "how many workers are updated together (default: a tenth of them)")
}

func (c *change) abandonFlag(command *cobra.Command) {
	command.Flags().StringSliceVar(&c.abandon, "abandon", nil, "with --yes, the PersistentVolumes that may be left out of reach")
}

// holder is what a second run is told of this one.
func (c *change) holder() string {
	who, machine := "someone", "an unknown machine"
	if account, err := user.Current(); err == nil {
		who = account.Username
	}
	if name, err := os.Hostname(); err == nil {
		machine = name
	}
	return fmt.Sprintf("'slipway %s' of %s on %s (process %d, since %s UTC)", c.verb, who, machine, os.Getpid(), time.Now().UTC().Format(time.DateTime))
}

// locked gives work the file's hosts, with the lock held.
func (c *change) locked(ctx context.Context, file *spec.File, work func(*cluster.Site) error) error {
	if c.request.Batch < 0 {
		return usageError{errors.New("--batch must be more than 0")}
	}
	log, err := c.openLog(c.logPath, file.Name)
	if err != nil {
		return err
	}
	defer log.Close()
	c.news, c.terminal, c.record = c.stdout, os.Stdout, c.secrets.Writer(log)
	if *c.output == formatJSON {
		c.news, c.terminal = c.stderr, os.Stderr
	}
	c.request.Now, c.request.Wait = time.Now(), c.wait()
	var printing sync.Mutex
	waiting := func(what string) {
		printing.Lock()
		defer printing.Unlock()
		fmt.Fprintf(io.MultiWriter(c.news, c.record), "Waiting for %s.\n", what)
	}
	err = c.openSite(ctx, file, *c.output, observe.Options{Parallel: c.request.Parallel, Holder: c.holder(), Waiting: waiting}, work)
	if err == nil || errors.As(err, new(declined)) || errors.As(err, new(exitStatus)) || errors.As(err, new(usageError)) ||
		errors.As(err, new(*host.LockedError)) {
		return err
	}
	fmt.Fprintln(c.record, c.verb, "failed:", err)
	var next string
	switch {
	case ctx.Err() != nil:
		err, next = errInterrupted, ". Run "+c.verb+" again to go on from here"
	case errors.Is(err, host.ErrLockLost):
		next = ". Run " + c.verb + " again to go on from here"
	case errors.Is(err, errUnverified):
		next = ". 'slipway doctor' looks for the cause"
	case errors.As(err, new(*plan.Failure)):
		next = ". 'slipway doctor' looks for the cause. Once that is fixed, " + c.verb + " goes on from here"
	}
	return fmt.Errorf("%s\nThe full log is %s%s", strings.TrimSpace(err.Error()), log.Name(), next)
}

var errUnverified = errors.New("the cluster is built, and does not pass verify")

type planner func(*cluster.Site, context.Context, cluster.Request) (*cluster.Plan, error)

// simply is the body of a command that needs no bundle and takes hosts as its arguments.
func (c *change) simply(makePlan planner, byName bool, done string) func(*cobra.Command, []string) error {
	return operation(func(command *cobra.Command, hosts []string) error {
		file, err := c.loadHosts(*c.output)
		if err != nil {
			return err
		}
		ctx := command.Context()
		c.request.Limit = hosts
		return c.locked(ctx, file, func(site *cluster.Site) error {
			made, err := makePlan(site, ctx, c.request)
			if err == nil {
				err = c.carryOut(ctx, file.Name, made, byName)
			}
			if err == nil && *c.output == formatJSON {
				err = writeJSON(c.stdout, reportOf(made))
			}
			if err == nil && made.Steps.ChangeCount() > 0 {
				fmt.Fprintln(c.news, "\n"+done)
			}
			return err
		})
	})
}

// carryOut shows a plan, gets its consent and does it. With byName, the consent is the cluster's name.
func (c *change) carryOut(ctx context.Context, name string, made *cluster.Plan, byName bool) error {
	c.endPhase("Connect, check and plan", c.request.Now)
	printPlan(c.record, name, made, ui.Full)
	printPlan(c.news, name, made, ui.Brief)
	approved, err := made.Approve(func(loss engine.Loss) error { return c.consent(ctx, name, loss, byName) })
	if err != nil {
		return err
	}
	show, record := ui.Lines(c.news), ui.Lines(c.record)
	if descriptor := int(c.terminal.Fd()); term.IsTerminal(descriptor) && os.Getenv("TERM") != "dumb" {
		board := ui.NewBoard(c.terminal, made.Steps.Steps(), func() (int, int) {
			// A terminal that does not know its size says 0 by 0.
			columns, rows, _ := term.GetSize(descriptor)
			return cmp.Or(columns, 80), cmp.Or(rows, 24)
		})
		defer board.Close()
		show = board.Observe
	}
	return made.Run(ctx, approved, func(step *plan.Step, state plan.State) {
		show(step, state)
		record(step, state)
	})
}

// prove ends a run with verify.
func (c *change) prove(ctx context.Context, site *cluster.Site, name string, made *cluster.Plan) error {
	fmt.Fprintln(c.news, "\nVerifying with real traffic:")
	begun := time.Now()
	report, err := site.Verify(ctx, "")
	c.endPhase("Verify", begun)
	if ctx.Err() != nil {
		return err
	}
	ui.Checks(io.MultiWriter(c.news, c.record), report)
	if *c.output == formatJSON {
		err = errors.Join(err, writeJSON(c.stdout, struct {
			planReport
			verify.Report
		}{reportOf(made), report}))
	}
	if report.Failed() {
		err = errors.Join(err, errUnverified)
	}
	if err == nil {
		fmt.Fprintf(c.news, "\nThe cluster %s is up (%s). 'slipway kubeconfig --merge' adds it to your kubeconfig.\n",
			name, time.Since(c.request.Now).Round(time.Second))
	}
	return err
}
