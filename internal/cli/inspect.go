package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/inspect"
	"github.com/slipway-k8s/slipway/internal/inspect/page"
	"github.com/slipway-k8s/slipway/internal/ui"
)

func (a *app) inspectCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "inspect [HOST...]", Short: "Show what runs where, how it is started and where each setting comes from",
		Example: "  slipway inspect cp1\n  slipway inspect --html cluster.html\n  slipway inspect --compare cp1 cp2\n" +
			"  slipway inspect --compare before.json after.json\n  slipway inspect --compare before.json:cp1 cp1",
	}
	output := outputFlag(command)
	html := command.Flags().String("html", "", "write one self-contained page to this file")
	brief := command.Flags().Bool("brief", false, "leave the settings out of the text")
	compare := command.Flags().Bool("compare", false, "set two hosts, or two reports saved with -o json, side by side")
	command.MarkFlagsMutuallyExclusive("compare", "html")
	command.RunE = operation(func(command *cobra.Command, args []string) error {
		look := sync.OnceValues(func() (inspect.Report, error) { return a.inspect(command.Context(), *output) })
		if *compare {
			return a.compare(args, look, *output)
		}
		report, err := look()
		if err == nil && len(args) > 0 {
			report.Hosts, err = hostsNamed(report, args...)
		}
		switch {
		case err != nil:
			return err
		case *html != "":
			if err := a.writePage(*html, report); err != nil {
				return err
			}
		}
		switch {
		case *output == formatJSON:
			return writeJSON(a.stdout, report)
		case *html != "":
			fmt.Fprintf(a.stdout, "Wrote %s.\n", *html)
		default:
			ui.Inspection(a.stdout, report, ui.Detail(!*brief))
			ui.Report(a.stdout, report.Report)
		}
		return nil
	})
	return command
}

func (a *app) inspect(ctx context.Context, output format) (report inspect.Report, err error) {
	input, err := a.loadToDiagnose(output)
	if err != nil {
		return report, err
	}
	err = a.withSite(ctx, input.File, output, defaultParallel, func(site *cluster.Site) (err error) {
		report, err = site.Inspect(ctx, time.Now())
		return err
	})
	return report, err
}

func (a *app) writePage(path string, report inspect.Report) error {
	// A secret is masked before the page escapes it into something that the mask would not know.
	for i, finding := range report.Findings {
		report.Findings[i].Message = a.secrets.String(finding.Message)
	}
	var text strings.Builder
	if err := page.Write(&text, report); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(a.secrets.String(text.String())), 0o644)
}

func hostsNamed(report inspect.Report, names ...string) (hosts []inspect.Host, err error) {
	for _, name := range names {
		index := slices.IndexFunc(report.Hosts, func(h inspect.Host) bool { return strings.EqualFold(h.Name, name) || h.Address == name })
		if index < 0 {
			return nil, usageError{fmt.Errorf("the cluster %s has no host %q", report.Cluster, name)}
		}
		hosts = append(hosts, report.Hosts[index])
	}
	return hosts, nil
}

// sideOf reads REPORT, REPORT:HOST or HOST. Only the last needs a look at the cluster.
func sideOf(arg string, look func() (inspect.Report, error)) (inspect.Side, error) {
	isFile := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && !info.IsDir() || strings.HasSuffix(path, ".json")
	}
	if isFile(arg) {
		report, err := inspect.Load(arg)
		return inspect.Side{Title: arg, Hosts: report.Hosts}, err
	}
	name := arg
	if colon := strings.LastIndex(arg, ":"); colon > 0 && isFile(arg[:colon]) {
		name, look = arg[colon+1:], func() (inspect.Report, error) { return inspect.Load(arg[:colon]) }
	}
	report, err := look()
	if err != nil {
		return inspect.Side{}, err
	}
	hosts, err := hostsNamed(report, name)
	if err == nil && hosts[0].System == "" {
		err = fmt.Errorf("%s did not answer; 'slipway doctor' says why", arg)
	}
	return inspect.Side{Title: arg, Hosts: hosts}, err
}

func (a *app) compare(args []string, look func() (inspect.Report, error), output format) error {
	if len(args) != 2 {
		return usageError{errors.New("--compare takes two hosts or two saved reports")}
	}
	var sides [2]inspect.Side
	for i, arg := range args {
		var err error
		if sides[i], err = sideOf(arg, look); err != nil {
			return err
		}
	}
	comparison := inspect.Compare(sides[0], sides[1])
	if output == formatJSON {
		return writeJSON(a.stdout, comparison)
	}
	ui.Comparison(a.stdout, comparison)
	return nil
}
