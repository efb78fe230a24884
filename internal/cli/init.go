package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/draft"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/ui"
)

func (a *app) initCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "init [USER@]HOST[:PORT]...", Short: "Survey hosts and write a cluster file for them", Args: cobra.RangeArgs(1, spec.MaxHosts),
		Example: "  slipway init ubuntu@192.168.64.11 ubuntu@192.168.64.12 ubuntu@192.168.64.13",
		Long: "Survey hosts and write a cluster file for them. The first three hosts run the control plane, or the first one if there are fewer.\n" +
			"With '-f -', the file goes to standard output.",
	}
	name := command.Flags().String("name", "home", "the cluster's name")
	command.RunE = operation(func(command *cobra.Command, args []string) error {
		if *name = strings.ToLower(*name); len(validation.IsDNS1123Label(*name)) > 0 {
			return usageError{errors.New("--name takes at most 63 letters, digits and hyphens")}
		}
		var targets []spec.SSH
		for _, arg := range args {
			target, err := spec.ParseTarget(arg)
			if targets = append(targets, target); err != nil {
				return usageError{err}
			}
		}
		if _, err := os.Lstat(a.file); err == nil && a.file != "-" {
			return fmt.Errorf("%s exists, and init never overwrites a file; name another with -f", a.file)
		}
		dialer, err := a.dialer()
		if err != nil {
			return err
		}
		text, err := draft.Survey(command.Context(), *name, targets, dialer)
		if err != nil {
			return err
		}
		if a.file == "-" {
			_, err = io.WriteString(os.Stdout, text)
		} else if err = os.WriteFile(a.file, []byte(text), 0o644); err == nil {
			fmt.Fprintf(a.stdout, "Wrote %s, with %s.\n", a.file, ui.Count(len(targets), "host"))
		}
		fmt.Fprintln(a.stderr, "Only you know the DHCP range: make sure that the VIP and the pool are outside it. Then run 'slipway check'.")
		return err
	})
	return command
}
