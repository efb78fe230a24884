package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/capi/agent"
	"github.com/slipway-k8s/slipway/internal/capi/api"
	"github.com/slipway-k8s/slipway/internal/capi/enroll"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/ui"
)

func (a *app) hostsCommand() *cobra.Command {
	return group("hosts", "Keep a pool of hosts for Cluster API", a.enrollCommand(), a.reconnectCommand())
}

func (a *app) enrollCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "enroll [NAME=][USER@]HOST[:PORT]...", Short: "Put the agent on machines over SSH, so that they join the pool",
		Args: cobra.RangeArgs(1, spec.MaxHosts),
		Long: "Put the agent on machines over SSH, so that they join the pool.\n" +
			"Run again, it updates the agent, adds the labels, and replaces the other settings.",
		Example: "  slipway hosts enroll --label type=controlplane ubuntu@cp1 ubuntu@cp2 ubuntu@cp3\n" +
			"  slipway hosts enroll --label type=worker --bundle bundle.tar w1=ubuntu@192.168.64.21",
	}
	e := &enroll.Enrolment{Settings: agent.Settings{APIVersion: agent.Format}, Secrets: a.secrets}
	output, kubeconfig, flags := outputFlag(command), managementFlags(command), command.Flags()
	flags.StringVarP(&e.Namespace, "namespace", "n", "", "the namespace of the hosts, and of the clusters that may take them (default: the context's)")
	flags.StringToStringVar(&e.Settings.Labels, "label", nil, "a label of the hosts, as key=value")
	flags.StringVar(&e.Settings.Server, "server", "", "the URL at which hosts reach the management cluster (default: the kubeconfig's)")
	flags.StringArrayVar(&e.Bundles, "bundle", nil, "a bundle to copy to each host, in place of downloads there; give one for each version of Kubernetes")
	flags.StringVar(&e.Settings.Downloads.Mirror, "mirror", "", "the hosts' mirror of upstream's files, as downloads.mirror")
	flags.StringVar(&e.Settings.Downloads.Registry, "registry", "", "the hosts' registry of every image, as downloads.registry")
	flags.StringSliceVar(&e.Settings.Waive, "waive", nil, "rules whose findings do not make a host unfit")
	flags.StringVar(&e.Programs, "programs", "", "a folder with slipway-linux-amd64 and slipway-linux-arm64, for hosts unlike this machine")
	command.RunE = operation(func(command *cobra.Command, args []string) error {
		targets, err := targetsOf(args)
		if err == nil {
			err = tidySettings(&e.Settings)
		}
		if err != nil {
			return usageError{err}
		}
		if err := a.prepare(e, kubeconfig); err != nil {
			return err
		}
		results, err := e.Run(command.Context(), targets)
		if err != nil {
			return err
		}
		return a.reportHosts(*output, results)
	})
	return command
}

func (a *app) reconnectCommand() *cobra.Command {
	const short = "Point the agents at the management cluster that their hosts were moved to"
	command := &cobra.Command{
		Use: "reconnect [[USER@]HOST[:PORT]...]", Short: short, Args: cobra.MaximumNArgs(spec.MaxHosts),
		Long:    short + ".\nWith no arguments, it logs in to each silent host of the namespace as 'hosts enroll' did. It keeps the hosts' other settings.",
		Example: "  slipway hosts reconnect --kubeconfig new   # after 'clusterctl move --to-kubeconfig new'",
	}
	e := &enroll.Enrolment{Secrets: a.secrets}
	output, kubeconfig := outputFlag(command), managementFlags(command)
	command.Flags().StringVarP(&e.Namespace, "namespace", "n", "", "the namespace of the hosts (default: the context's)")
	command.Flags().StringVar(&e.Settings.Server, "server", "", "the URL at which hosts reach the management cluster (default: the kubeconfig's)")
	command.RunE = operation(func(command *cobra.Command, args []string) error {
		targets, err := targetsOf(args)
		if err != nil {
			return usageError{err}
		}
		if err := a.prepare(e, kubeconfig); err != nil {
			return err
		}
		results, err := e.Reconnect(command.Context(), targets)
		if err != nil {
			return err
		}
		return a.reportHosts(*output, results)
	})
	return command
}

func (a *app) reportHosts(output format, results []enroll.Result) error {
	if output != formatJSON {
		ui.Enrolled(a.stdout, results)
	} else if err := writeJSON(a.stdout, struct {
		Hosts []enroll.Result `json:"hosts"`
	}{results}); err != nil {
		return err
	}
	return exitOf(results)
}

func exitOf(results []enroll.Result) error {
	switch {
	case slices.ContainsFunc(results, func(r enroll.Result) bool { return r.State == "" }):
		return exitFailed
	case slices.ContainsFunc(results, func(r enroll.Result) bool { return r.State == api.Unfit || r.State == api.Orphaned }):
		return exitFindings
	}
	return nil
}

func targetsOf(args []string) (targets []spec.Host, err error) {
	for _, arg := range args {
		var target spec.Host
		if name, rest, named := strings.Cut(arg, "="); named {
			target.Name, arg = strings.ToLower(strings.TrimSpace(name)), rest
		}
		if target.SSH, err = spec.ParseTarget(arg); err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	return targets, nil
}

// tidySettings judges the flags as a cluster file would be.
func tidySettings(settings *agent.Settings) error {
	trimmed := map[string]string{}
	for key, value := range settings.Labels {
		trimmed[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	settings.Labels = trimmed
	for i, name := range settings.Waive {
		settings.Waive[i] = strings.ToLower(strings.TrimSpace(name))
		if rule, known := rules.Lookup(settings.Waive[i]); !known || rule.Required {
			return fmt.Errorf("%q is no rule that can be waived; 'slipway explain' lists them", name)
		}
	}
	return settings.Validate()
}

// prepare opens all that an enrolment needs of this machine.
func (a *app) prepare(e *enroll.Enrolment, kubeconfig *management) error {
	for _, path := range e.Bundles {
		bundle, err := artifact.OpenBundle(path)
		if err != nil {
			return err
		}
		_ = bundle.Close() // it was only read
	}
	kube.LogTo(a.log)
	config, namespace, err := kubeconfig.open()
	if err != nil {
		return err
	}
	if config.Insecure {
		return errors.New("the kubeconfig does not verify its server, and hosts take root's orders from there; give it the cluster's CA")
	}
	e.Namespace, config.Timeout = cmp.Or(e.Namespace, namespace), 30*time.Second
	if e.Settings.Namespace, e.Settings.CA = e.Namespace, string(config.CAData); e.Settings.Server == "" {
		e.Settings.Server, e.Settings.ServerName = config.Host, config.ServerName
	}
	if e.API, err = client.New(config, client.Options{Scheme: api.Scheme()}); err == nil {
		e.Dialer, err = a.dialer()
	}
	return err
}
