package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/rules"
)

// Target is a cluster that doctor has looked at.
type Target struct {
	Site     rules.Site
	Findings rules.Report
	// Machines has one for each node, which is nil for one that does not answer. API is nil while that is down.
	Machines []*host.Reader
	API      *kube.Reader
	Secrets  *redact.Set
}

// Run only reads.
func Run(ctx context.Context, target Target) (Report, error) {
	cluster := target.Site.Cluster
	report := Report{
		APIVersion: reportFormat, Kind: reportKind, Cluster: cluster.Name, Taken: target.Site.Now.UTC().Truncate(1e9),
		Hosts: make([]Host, len(cluster.Nodes)), Pools: []Pool{}, Routes: []Route{}, Report: target.Findings,
	}
	if cluster.ControlPlane.Endpoint.Host != "" {
		report.Endpoint = cluster.ControlPlane.Endpoint.String()
	}
	managed := map[string][]Component{}
	if live := target.Site.Live; live != nil {
		report.Version, managed = live.Version.String(), managedComponents(ctx, target.API, live)
		report.Pools, report.Routes = poolsOf(live), routesOf(live)
	}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(32)
	for i, n := range cluster.Nodes {
		group.Go(func() error {
			entry, err := hostOf(ctx, n, target.Machines[i])
			_, entry.HoldsVIP = n.Facts.Address(cluster.ControlPlane.VIPAddress)
			entry.Components = append(entry.Components, managed[n.Name]...)
			for _, component := range entry.Components {
				mask(component.Settings, target.Secrets)
			}
			if report.Hosts[i] = entry; err != nil {
				mu.Lock()
				defer mu.Unlock()
				report.Skipped = append(report.Skipped, facts.Skipping(fmt.Sprintf("%s could not be read to the end: %v", n.Name, err), "inspect"))
			}
			return nil
		})
	}
	_ = group.Wait() // nothing in it fails
	report.Differences = Differences(report.Hosts)
	return report, ctx.Err()
}

func hostOf(ctx context.Context, n model.Node, machine *host.Reader) (Host, error) {
	entry := Host{Name: n.Name, Address: n.Address.String(), Role: n.Role, System: n.Facts.System, Components: []Component{},
		Certificates: append([]facts.Certificate{}, n.Facts.Certificates...)}
	if machine == nil {
		return entry, nil
	}
	if machine.Windows {
		services, err := windowsServices(ctx, *machine, n.Facts.Windows.Services)
		entry.Components = append(entry.Components, services...)
		return entry, err
	}
	answers, err := machine.Look(ctx, host.AskServices, host.AskPrograms)
	if err != nil {
		return entry, err
	}
	services, err := services(ctx, *machine, facts.Units(answers[host.AskServices]))
	if entry.Components = append(entry.Components, services...); err != nil {
		return entry, err
	}
	pods, err := staticPods(ctx, *machine, services, strings.Split(answers[host.AskPrograms], "\n"))
	if entry.Components = append(entry.Components, pods...); err != nil {
		return entry, err
	}
	return entry, entry.addCertificates(ctx, *machine)
}

// addCertificates follows the settings to files outside kubeadm's folders, and from kubeconfigs to their certificates.
func (h *Host) addCertificates(ctx context.Context, machine host.Reader) error {
	var paths []string
	for _, component := range h.Components {
		for _, setting := range component.Settings {
			name := strings.ToLower(setting.Name)
			if strings.Contains(name, "kubeconfig") || strings.HasSuffix(setting.Value, ".crt") || strings.HasSuffix(setting.Value, ".pem") {
				paths = append(paths, setting.Value)
			}
		}
	}
	for range 2 {
		for _, certificate := range h.Certificates {
			paths = append(paths, certificate.From)
		}
		paths = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(paths))), func(path string) bool {
			return !strings.HasPrefix(path, "/") || h.certificate(path).Path != ""
		})
		if len(paths) == 0 {
			break
		}
		text, err := machine.PublicParts(ctx, paths...)
		if h.Certificates, paths = append(h.Certificates, facts.Certificates(text)...), nil; err != nil {
			return err
		}
	}
	for i, config := range h.Certificates {
		if certificate := h.certificate(config.From); certificate.Path != "" {
			certificate.Path, certificate.Server, certificate.From = config.Path, config.Server, config.From
			h.Certificates[i] = certificate
		}
	}
	slices.SortFunc(h.Certificates, func(a, b facts.Certificate) int { return strings.Compare(a.Path, b.Path) })
	return nil
}

func (h *Host) certificate(path string) facts.Certificate {
	if index := slices.IndexFunc(h.Certificates, func(c facts.Certificate) bool { return c.Path == path }); index >= 0 {
		return h.Certificates[index]
	}
	return facts.Certificate{}
}
