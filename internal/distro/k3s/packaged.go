package k3s

import (
	"context"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// The names of k3s's packaged parts.
const serviceLB, traefik, gatewayAPI, metricsServer, localStorage = "servicelb", "traefik", "gateway-api-crd", "metrics-server", "local-storage"

// Packaged implements distro.Distribution.
func (Distribution) Packaged(file *spec.Cluster) (names []string) {
	patch := patchOf(file)
	add := func(runs bool, name string) {
		if runs {
			names = append(names, name)
		}
	}
	flannel := file.Network.CNI == spec.CNIFlannel
	add(flannel, string(spec.CNIFlannel))
	add(flannel && !patch.isOn("disable-network-policy"), distro.NetworkPolicies)
	add(!patch.disables(metricsServer), string(spec.AddonMetricsServer))
	add(!patch.disables(localStorage), string(spec.AddonLocalPath))
	add(file.Ingress.Unchosen() && !patch.disables(traefik), string(spec.PartIngress))
	// Before 1.37 these definitions are a part of Traefik's chart.
	add(file.Kubernetes.Version.AtLeast(1, 37) && !patch.disables(gatewayAPI), string(spec.ComponentGatewayAPI))
	return names
}

// definitionCharts has, for a packaged part, the HelmChart with its CustomResourceDefinitions.
// k3s uninstalls that when the part is disabled, and every object of those kinds would go with it.
var definitionCharts = map[string]string{traefik: "traefik-crd", gatewayAPI: gatewayAPI}

// turnsOff names the parts with definitions that run under the settings was, and not under s.
func (s settings) turnsOff(was string) (parts []string) {
	for _, part := range s.Server.Disable {
		if definitionCharts[part] != "" && was != "" && !s.Adopted && !slices.Contains(settingsIn(was).Server.Disable, part) {
			parts = append(parts, part)
		}
	}
	return parts
}

// ownerScript sets $owner to the manifest of k3s's that made the HelmChart $2. A user's own chart may have the same name.
const ownerScript = `ask() { ` + program + ` kubectl --request-timeout=20s --namespace=kube-system "$@"; }; ` +
	`known=$(ask get crd helmcharts.helm.cattle.io --ignore-not-found --output=name); [ -n "$known" ] || exit 0; ` +
	`owner=$(ask get helmcharts.helm.cattle.io "$2" --ignore-not-found --output='jsonpath={.metadata.annotations.objectset\.rio\.cattle\.io/owner-name}'); `

const (
	// k3s's Helm controller uninstalls nothing for a chart with this annotation.
	keepScript = ownerScript + `[ "$owner" != "$1" ] || ask annotate --overwrite helmcharts.helm.cattle.io "$2" helmcharts.helm.cattle.io/unmanaged=true`
	goneScript = ownerScript + `[ "$owner" != "$1" ] || { echo "k3s has not uninstalled it yet; see the Job helm-delete-$2 in kube-system" >&2; exit 1; }`
)

// Update has nothing to reconfigure, as a server gets its settings with its service.
func (i *installer) Update(n model.Node, held distro.Membership, _ bool, _ time.Duration) distro.Update {
	return distro.Update{StoreConfig: func(distro.JoinSource) node.Task { return i.keepDefinitions(held) }, RecordConfig: i.recordConfig(n)}
}

// keepDefinitions comes before any server restarts. k3s keeps no settings in the cluster, but the user's routes must outlive them.
func (i *installer) keepDefinitions(held distro.Membership) node.Task {
	var job node.Job
	var commands []host.Command
	for _, part := range i.settings.turnsOff(held.Record.Settings) {
		job.Changes = append(job.Changes,
			plan.Change{Action: plan.Delete, Subject: "k3s's own " + part + " (its CustomResourceDefinitions stay, with your objects of those kinds)"})
		commands = append(commands, host.Script("keep the definitions of "+part, keepScript, part, definitionCharts[part]))
	}
	job.Do = func(ctx context.Context, machine *host.Host) error { return machine.RunAll(ctx, commands...) }
	return job
}

// recordConfig first waits for k3s to uninstall its Traefik, which would else take along the IngressClass of the one that replaces it.
func (i *installer) recordConfig(n model.Node) node.Task {
	storing := i.Record(n).Storing(plan.Update, "")
	if !slices.Contains(i.settings.turnsOff(i.cluster.Settings), traefik) {
		return storing
	}
	return node.Running("wait until k3s has uninstalled its Traefik, then update "+distro.RecordPath, func(ctx context.Context, machine *host.Host) error {
		err := await.Until(ctx, 10*time.Minute, func(ctx context.Context) error {
			return machine.RunAll(ctx, host.Script("look for k3s's Traefik", goneScript, traefik, traefik))
		})
		if err != nil {
			return err
		}
		return storing.Apply(ctx, machine)
	})
}
