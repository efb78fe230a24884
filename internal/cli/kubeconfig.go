package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/spec"
)

var userName = regexp.MustCompile(`^[\pL\d][\pL\d_.@-]{0,62}$`)

func (a *app) kubeconfigCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "kubeconfig", Short: "Print the admin's kubeconfig, or one with limited access that ends", Args: cobra.NoArgs,
		Example: "  slipway kubeconfig >kubeconfig\n  slipway kubeconfig --user dana --role view --ttl 7d >dana.yaml",
		// Standard output is usually a file, where nobody would see a finding.
		PreRun: func(*cobra.Command, []string) { a.stdout = a.stderr },
	}
	var grant cluster.Grant
	life := spec.Duration{Duration: 24 * time.Hour}
	command.Flags().StringVar(&grant.User, "user", "", "whom it is for")
	command.Flags().StringVar(&grant.Role, "role", "", "the ClusterRole that it has, such as view, edit or admin")
	command.Flags().StringVar(&grant.Namespace, "namespace", "", "the only namespace in which it has that role")
	command.Flags().TextVar(&life, "ttl", life, "how long it lasts, such as 8h or 7d")
	command.MarkFlagsRequiredTogether("user", "role")
	show := a.onSite(new(formatText), func(ctx context.Context, site *cluster.Site) (err error) {
		var config []byte
		var binding string
		if grant.Until = time.Now().Add(life.Duration); grant.User == "" {
			config, err = site.Kubeconfig(ctx)
		} else if config, binding, err = site.Grant(ctx, grant); err == nil {
			fmt.Fprintf(a.stderr, "It ends at %s UTC. To end it sooner: kubectl delete %s\n", grant.Until.UTC().Format(time.DateTime), binding)
		}
		if err == nil {
			_, err = os.Stdout.Write(config)
		}
		return err
	})
	command.RunE = operation(func(command *cobra.Command, args []string) error {
		// Else a slip would hand out the admin's.
		limited := slices.ContainsFunc([]string{"user", "ttl", "namespace"}, command.Flags().Changed)
		if limited && (!userName.MatchString(grant.User) || grant.Role == "") {
			return usageError{errors.New("limited access needs --role, and --user with a name of letters, digits and . _ - @")}
		}
		return show(command, args)
	})
	return command
}
