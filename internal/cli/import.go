package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/importer"
	"github.com/slipway-k8s/slipway/internal/importer/kubespray"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/ui"
)

func (a *app) importCommand() *cobra.Command {
	return group("import", "Print a cluster file for what exists", a.importKubespray(), a.importCluster())
}

func (a *app) importKubespray() *cobra.Command {
	command := &cobra.Command{
		Use: "kubespray PATH", Short: "Print a cluster file for a Kubespray inventory, and list what was not carried over", Args: cobra.ExactArgs(1),
		Example: "  slipway import kubespray inventory/mycluster >cluster.yaml",
	}
	output := outputFlag(command)
	command.RunE = operation(func(_ *cobra.Command, args []string) error {
		draft, err := kubespray.Import(args[0])
		if errors.As(err, new(kubespray.Mistake)) {
			fmt.Fprintln(a.stderr, "error:", ui.Printable(err.Error()))
			return exitFindings
		} else if err != nil {
			return err
		}
		return a.printDraft(draft, *output)
	})
	return command
}

func (a *app) importCluster() *cobra.Command {
	command := &cobra.Command{
		Use: "cluster [USER@]HOST[:PORT]", Short: "Print a cluster file for the kubeadm or k3s cluster of a control-plane host; changes nothing",
		Args:    cobra.ExactArgs(1),
		Example: "  slipway import cluster ubuntu@cp1 >cluster.yaml",
	}
	output := outputFlag(command)
	command.RunE = operation(func(command *cobra.Command, args []string) error {
		target, err := spec.ParseTarget(args[0])
		if err != nil {
			return usageError{err}
		}
		kube.LogTo(a.log)
		dialer, err := a.dialer()
		if err != nil {
			return err
		}
		draft, err := cluster.Import(command.Context(), target, observe.Options{Dialer: dialer, Secrets: a.secrets})
		if err != nil {
			return fmt.Errorf("%s: %w", target.Address, err)
		}
		return a.printDraft(draft, *output)
	})
	return command
}

// printDraft keeps standard output for the file alone.
func (a *app) printDraft(draft *importer.Draft, output format) error {
	text, err := draft.YAML()
	if err == nil && output == formatJSON {
		err = writeJSON(os.Stdout, draft.Cluster)
	} else if err == nil {
		_, err = os.Stdout.Write(text)
	}
	if len(draft.Mistakes) == 0 {
		for _, problem := range spec.Parse("", text).Problems {
			draft.Mistakes = append(draft.Mistakes, fmt.Sprintf("%s: %s %s", problem.Subject, problem.Message, problem.Fix))
		}
	}
	if ui.Imported(a.stderr, draft); err == nil && len(draft.Mistakes) > 0 {
		return exitFindings
	}
	return err
}
