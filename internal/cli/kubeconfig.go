package cli

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/spec"
)

var userName = regexp.MustCompile(`^[\pL\d][\pL\d_.@-]{0,62}$`)

func (a *app) kubeconfigCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "kubeconfig", Short: "Give the admin's kubeconfig, or one with limited access that expires", Args: cobra.NoArgs,
		Example: "  slipway kubeconfig --merge\n  slipway kubeconfig --out admin.yaml\n  slipway kubeconfig --user dana --role view --ttl 7d --out dana.yaml",
		// Standard output is usually a file, where nobody would see a finding.
		PreRun: func(*cobra.Command, []string) { a.stdout = a.stderr },
	}
	var grant cluster.Grant
	life := spec.Duration{Duration: 24 * time.Hour}
	command.Flags().StringVar(&grant.User, "user", "", "whom it is for")
	command.Flags().StringVar(&grant.Role, "role", "", "the ClusterRole that it has, such as view, edit or admin")
	command.Flags().StringVar(&grant.Namespace, "namespace", "", "the only namespace in which it has that role")
	command.Flags().TextVar(&life, "ttl", life, "how long it lasts, such as 8h or 7d")
	out := command.Flags().String("out", "", "write it to this file, with the mode 0600, in place of printing it")
	merge := command.Flags().Bool("merge", false, "add the admin's to the kubeconfig that kubectl uses, and make it the current context")
	command.MarkFlagsRequiredTogether("user", "role")
	command.MarkFlagsMutuallyExclusive("merge", "out")
	command.MarkFlagsMutuallyExclusive("merge", "user")
	deliver := func(config []byte) error {
		switch {
		case *merge:
			path, err := mergeKubeconfig(clientcmd.NewDefaultPathOptions(), config)
			if err == nil {
				fmt.Fprintf(a.stderr, "The cluster is now in %s, as the current context.\n", path)
			}
			return err
		case *out != "":
			return writeKubeconfig(*out, config)
		}
		return printKubeconfig(os.Stdout, config)
	}
	command.RunE = operation(func(command *cobra.Command, _ []string) error {
		// Else a slip would hand out the admin's.
		limited := slices.ContainsFunc([]string{"user", "ttl", "namespace"}, command.Flags().Changed)
		if limited && (!userName.MatchString(grant.User) || grant.Role == "") {
			return usageError{errors.New("limited access needs --role, and --user with a name of letters, digits and . _ - @")}
		}
		if command.Flags().Changed("out") && *out == "" {
			return usageError{errors.New("--out needs the name of a file")}
		}
		file, err := a.loadHosts(formatText)
		if err == nil && *out != "" {
			err = mayReplaceKubeconfig(*out, file.Name)
		}
		if err != nil {
			return err
		}
		ctx := command.Context()
		return a.withSite(ctx, file, formatText, defaultParallel, func(site *cluster.Site) (err error) {
			var config []byte
			var binding string
			if grant.Until = time.Now().Add(life.Duration); grant.User == "" {
				config, err = site.Kubeconfig(ctx)
			} else if config, binding, err = site.Grant(ctx, grant); err == nil {
				fmt.Fprintf(a.stderr, "It expires at %s UTC. To revoke it sooner: kubectl delete %s\n", grant.Until.UTC().Format(time.DateTime), binding)
			}
			if err != nil {
				return err
			}
			return deliver(config)
		})
	})
	return command
}
