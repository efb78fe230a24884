package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
)

func windowsRelease(_ Site, n model.Node) verdict {
	const fix = "Use Windows Server 2022 or 2025 on x86-64, installed on drive C."
	switch own := n.Facts.Windows; {
	case !own.Server || n.Facts.Platform() == "":
		return fault(fix, "the system is %q, build %d, on %s", n.Facts.System, own.Build, n.Facts.Machine)
	case !strings.EqualFold(own.Drive, "C:"):
		return fault(fix, "Windows is on drive %s", own.Drive)
	}
	return verdict{}
}

func windowsFeatureMissing(s Site, n model.Node) verdict {
	roles := n.Facts.Windows.MissingRoles(s.Cluster.Network)
	switch missing := n.Facts.Windows.MissingFeatures(); {
	case len(missing) > 0:
		return fault("Turn that on, and reboot.", "Windows lacks the feature %s", strings.Join(missing, " and ")).
			by(fmt.Sprintf("Enable-WindowsOptionalFeature -Online -All -FeatureName %s", strings.Join(missing, ","))).fixedByApply()
	case len(roles) > 0:
		return fault("Install that, and reboot.", "Windows lacks %s, which Calico needs for BGP", strings.Join(roles, " and ")).
			by("Install-WindowsFeature -Name " + strings.Join(roles, ",")).fixedByApply()
	case n.Facts.Windows.RebootPending && n.Joined:
		return fault("Run 'slipway reboot "+n.Name+"'.", "a reboot is pending").mild()
	case n.Facts.Windows.RebootPending:
		return fault("Reboot it.", "a reboot is pending").fixedByApply()
	}
	return verdict{}
}

// windowsServicesDown leaves a node of other hands to the live rule, as pods may do that work there.
func windowsServicesDown(s Site, n model.Node) verdict {
	own, lacking := n.Facts.Windows, []string(nil)
	if !slices.ContainsFunc(own.Networks, func(network facts.HNSNetwork) bool { return facts.PodNetworks.MatchString(network.Name) }) {
		lacking = append(lacking, "no pod network has made its virtual switch")
	}
	if flanneld := own.Service("flanneld"); flanneld.Name != "" && !flanneld.Running {
		lacking = append(lacking, "flanneld does not run")
	}
	if !own.Service("kube-proxy").Running && !own.Service(facts.CalicoProxyService).Running {
		lacking = append(lacking, "kube-proxy does not run")
	}
	if facts.NeedsWindowsRouting(s.Cluster.Network) && !own.RoutingRuns {
		lacking = append(lacking, "RemoteAccess does not run")
	}
	if !n.Joined || len(lacking) == 0 || !own.Service("kubelet").IsOwn() {
		return verdict{}
	}
	return fault(`Run apply. If that does not help, read the logs in C:\var\log\slipway there.`, "%s", strings.Join(lacking, ", and ")).fixedByApply()
}

func windowsLeftovers(_ Site, n model.Node) verdict {
	var traces, commands []string
	for _, service := range n.Facts.Windows.Services {
		if !service.IsOwn() {
			traces, commands = append(traces, "the service "+service.Name), append(commands, fmt.Sprintf("Stop-Service %s; sc.exe delete %[1]s", service.Name))
		}
	}
	for _, network := range n.Facts.Windows.Networks {
		if facts.PodNetworks.MatchString(network.Name) {
			traces, commands = append(traces, "the HNS network "+network.Name),
				append(commands, "Get-HnsNetwork | Where-Object Name -eq "+network.Name+" | Remove-HnsNetwork")
		}
	}
	if !n.Blank || len(traces) == 0 {
		return verdict{}
	}
	return fault("If nothing uses it any more, remove it.", "another runtime or cluster has left %s", some(traces, 4)).by(strings.Join(commands, "; "))
}
