package cli

import (
	"errors"
	"log/slog"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/capi/agent"
	"github.com/slipway-k8s/slipway/internal/capi/manager"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/ui"
)

// management finds the management cluster as kubectl would, and in a pod too.
type management struct{ path, context string }

func managementFlags(command *cobra.Command) *management {
	m := new(management)
	command.Flags().StringVar(&m.path, "kubeconfig", "", "the management cluster's kubeconfig (default: that of kubectl)")
	command.Flags().StringVar(&m.context, "context", "", "the context of that kubeconfig")
	return m
}

// open also gives the context's namespace.
func (m *management) open() (*rest.Config, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = m.path
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: m.context})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("there is no kubeconfig; name that of the management cluster with --kubeconfig")
	}
	if err != nil {
		return nil, "", err
	}
	config.QPS, config.UserAgent = -1, kube.Slipway
	namespace, _, err := loader.Namespace()
	return config, namespace, errors.Join(err, rest.LoadTLSFiles(config))
}

// daemonLog goes to standard error, with the libraries' messages.
func (a *app) daemonLog() *slog.Logger {
	log := a.logTo(a.stderr)
	kube.LogTo(log)
	return log
}

func (a *app) managerCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "manager", Short: "Run the Cluster API provider that gives machines the hosts of a pool", Args: cobra.NoArgs,
		Example: "  slipway manager --kubeconfig management.yaml   # 'clusterctl init' runs it in a pod",
	}
	var options manager.Options
	kubeconfig := managementFlags(command)
	command.Flags().StringVar(&options.Namespace, "namespace", "", "the only namespace to watch (default: all)")
	command.Flags().BoolVar(&options.LeaderElect, "leader-elect", false, "work only while holding a Lease, for several copies in pods")
	command.Flags().StringVar(&options.HealthAddress, "health-addr", "", "where to serve /healthz (default: nowhere)")
	command.RunE = operation(func(command *cobra.Command, _ []string) error {
		a.daemonLog()
		config, _, err := kubeconfig.open()
		if err != nil {
			return err
		}
		return manager.Run(command.Context(), config, options)
	})
	return command
}

func (a *app) agentCommand() *cobra.Command {
	return &cobra.Command{
		Use: "agent", Short: "Serve this machine as a host of a Cluster API pool", Args: cobra.NoArgs,
		Example: "  journalctl --unit slipway-agent   # 'slipway hosts enroll' runs it under systemd",
		RunE: operation(func(command *cobra.Command, _ []string) error {
			settings, err := agent.Load()
			if err != nil {
				return err
			}
			own := &agent.Agent{Settings: settings, Downloader: a.downloads(&spec.Cluster{Downloads: settings.Downloads}), Log: a.daemonLog(),
				Observe: ui.Lines(a.stderr)}
			return own.Run(command.Context())
		}),
	}
}

func (a *app) cniCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "cni", Short: "Give flannel to a cluster that has no pod network, such as a new one of Cluster API", Args: cobra.NoArgs,
		Example: "  slipway cni --kubeconfig new.kubeconfig",
	}
	request := cluster.Request{Parallel: 1}
	kubeconfig := command.Flags().String("kubeconfig", "", "the cluster's kubeconfig")
	bundle := command.Flags().String("bundle", "", "a bundle that supplies flannel's manifest, in place of a download")
	wait := waitFlag(command, defaultWait, "how long flannel may take to start")
	_ = command.MarkFlagRequired("kubeconfig") // the flag exists
	command.RunE = operation(func(command *cobra.Command, _ []string) error {
		api, err := a.openKubeconfig(command, *kubeconfig)
		if err != nil {
			return err
		}
		return withOptionalBundle(*bundle, func(bundle *artifact.Bundle) error {
			request.Supplier, request.Wait = a.supplier(new(spec.File), bundle), wait()
			made, err := cluster.Outside{API: api}.AddNetwork(command.Context(), request)
			if err != nil {
				return err
			}
			ui.Plan(a.stdout, made.Steps.Steps(), ui.Brief)
			return made.RunUnattended(command.Context(), ui.Lines(a.stdout))
		})
	})
	return command
}
