package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/ui"
	"github.com/slipway-k8s/slipway/internal/validate"
)

type findingsReport struct {
	Findings rules.Findings `json:"findings"`
}

func (a *app) validateCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "validate", Short: "Judge the file and its manifests, without opening a connection", Args: cobra.NoArgs,
		Example: "  slipway validate -f edge.yaml",
	}
	output := outputFlag(command)
	command.RunE = operation(func(*cobra.Command, []string) error {
		input, err := a.load(*output)
		if err == nil {
			err = a.stopOnError(parts.Unsupported(input.File), *output)
		}
		if err != nil {
			return err
		}
		if *output == formatJSON {
			return writeJSON(a.stdout, findingsReport{input.Findings})
		}
		ui.Findings(a.stdout, input.Findings)
		fmt.Fprintf(a.stdout, "%s is valid: %s, %s.\n", a.file, ui.Count(len(input.File.Hosts), "host"), ui.Count(len(input.Objects), "object"))
		return nil
	})
	return command
}

// load reads and judges the file. When there is an error it reports the findings and ends the command.
func (a *app) load(output format) (validate.Result, error) {
	input, err := validate.File(a.file, time.Now())
	if err != nil {
		return input, err
	}
	a.hide(input)
	return input, a.stopOnError(input.Findings, output)
}

// hide keeps the input's secrets out of all output.
func (a *app) hide(input validate.Result) {
	a.secrets.Add(input.Secrets()...)
	a.secrets.Public(input.Names()...)
}

// loadHosts is load for a command that does not use the manifests, so that a folder with only the cluster file will do.
func (a *app) loadHosts(output format) (*spec.File, error) {
	file, err := spec.Load(a.file)
	if err == nil {
		_, err = a.withoutManifests(file, output)
	}
	return file, err
}

func (a *app) withoutManifests(file *spec.File, output format) (validate.Result, error) {
	file.Manifests, file.Charts = nil, nil
	input := validate.Parsed(file, time.Now())
	a.hide(input)
	return input, a.stopOnError(input.Findings, output)
}

func (a *app) stopOnError(findings rules.Findings, output format) error {
	if !findings.HasError() {
		return nil
	}
	if output == formatText {
		ui.Findings(a.stdout, findings)
	} else if err := writeJSON(a.stdout, findingsReport{findings}); err != nil {
		return err
	}
	return exitFindings
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the cluster file's JSON Schema, for editors", Args: cobra.NoArgs,
		Example: "  slipway schema",
		RunE: operation(func(*cobra.Command, []string) error {
			schema, err := spec.Schema()
			if err == nil {
				_, err = os.Stdout.Write(schema)
			}
			return err
		}),
	}
}
