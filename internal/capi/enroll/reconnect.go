package enroll

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/capi/agent"
	"github.com/slipway-k8s/slipway/internal/capi/api"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Reconnect points agents at this management cluster, which has their ByoHosts, and keeps their other settings.
// With no targets it takes the namespace's silent hosts.
func (e *Enrolment) Reconnect(ctx context.Context, targets []spec.Host) ([]Result, error) {
	if err := e.checkServer(ctx); err != nil {
		return nil, err
	}
	var unknown []Result
	if len(targets) == 0 {
		var list api.ByoHostList
		if err := e.API.List(ctx, &list, client.InNamespace(e.Namespace)); err != nil {
			return nil, err
		}
		if len(list.Items) == 0 {
			return nil, fmt.Errorf("the namespace %s has no ByoHosts; "+
				"name the management cluster that they were moved to with --kubeconfig, and their --namespace", e.Namespace)
		}
		targets, unknown = silentOf(list.Items, time.Now())
	}
	results, err := e.each(ctx, targets, e.reconnect)
	return append(results, unknown...), err
}

// silentOf gives the silent hosts as targets, and a result for each that cannot be one.
func silentOf(hosts []api.ByoHost, now time.Time) (targets []spec.Host, unknown []Result) {
	for _, own := range hosts {
		if !own.IsSilent(now) {
			continue
		}
		if login, err := spec.ParseTarget(own.Annotations[api.SSHAnnotation]); err == nil {
			targets = append(targets, spec.Host{Name: own.Name, SSH: login})
		} else {
			unknown = append(unknown, Result{Name: own.Name,
				Message: "its ByoHost does not say how to log in to it; run 'slipway hosts reconnect [USER@]HOST[:PORT]'"})
		}
	}
	return targets, unknown
}

func (e *Enrolment) reconnect(ctx context.Context, target spec.Host) (*api.ByoHost, error) {
	machine, err := e.Dialer.Open(ctx, spec.Host{Name: target.SSH.Address, SSH: target.SSH})
	if err != nil {
		return nil, err
	}
	defer machine.Close()
	texts, err := machine.Read(ctx, agent.SettingsPath)
	if err != nil {
		return nil, err
	}
	if !texts.Has(agent.SettingsPath) {
		return nil, fmt.Errorf("it has no %s; run 'slipway hosts enroll'", agent.SettingsPath)
	}
	settings, err := agent.ParseSettings(texts[agent.SettingsPath])
	if err != nil {
		return nil, err
	}
	if settings.Namespace != e.Namespace || target.Name != "" && target.Name != settings.Name {
		return nil, fmt.Errorf("it is the host %s of the namespace %s; check its address and --namespace", settings.Name, settings.Namespace)
	}
	// Else a wrong kubeconfig would take the host from the management cluster that has its claim.
	if err := e.API.Get(ctx, client.ObjectKey{Namespace: e.Namespace, Name: settings.Name}, new(api.ByoHost)); err != nil {
		return nil, fmt.Errorf("%w; run 'clusterctl move' first, or 'slipway hosts enroll' to add the host", err)
	}
	if err := e.reserve(ctx, settings); err != nil {
		return nil, err
	}
	settings.Server, settings.ServerName, settings.CA = e.Settings.Server, e.Settings.ServerName, e.Settings.CA
	if err := writeSettings(ctx, machine, settings); err != nil {
		return nil, err
	}
	return e.connect(ctx, machine, settings.Name, target.SSH)
}

// targetOf is what spec.ParseTarget reads.
func targetOf(login spec.SSH) string {
	text := strings.TrimSuffix(net.JoinHostPort(login.Address, strconv.Itoa(login.Port)), ":0")
	if login.User != "" {
		return login.User + "@" + text
	}
	return text
}
