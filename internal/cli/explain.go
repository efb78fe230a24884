package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/ui"
)

func (a *app) explainCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "explain [RULE]", Short: "Say what a rule finds and how to fix it, or list the rules", Args: cobra.MaximumNArgs(1), ValidArgs: rules.Names(),
		Example: "  slipway explain pool-overlaps-host",
	}
	output := outputFlag(command)
	command.RunE = operation(func(_ *cobra.Command, args []string) error {
		chosen := rules.Catalog
		for _, name := range args {
			rule, known := rules.Lookup(strings.ToLower(strings.TrimSpace(name)))
			if chosen = []rules.Rule{rule}; !known {
				return usageError{fmt.Errorf("there is no rule %.60q; the nearest is %s", name, spec.Nearest(name, rules.Names()))}
			}
		}
		switch {
		case *output == formatJSON:
			return writeJSON(a.stdout, struct {
				Rules []rules.Rule `json:"rules"`
			}{chosen})
		case len(args) == 0:
			ui.RuleList(a.stdout)
		default:
			ui.Rule(a.stdout, chosen[0])
		}
		return nil
	})
	return command
}
