package rules

import (
	appsv1 "k8s.io/api/apps/v1"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/model"
)

func passwordRejected(_ Site, n model.Node) verdict {
	if !n.Facts.PasswordRejected {
		return verdict{}
	}
	return fault("If no other machine has that name, delete the Secret "+n.Name+".node-password.k3s in kube-system.",
		"k3s is kept out of the cluster, which knows another password for the node's name").fixedByApply()
}

func twoLoadBalancers(s Site) Findings {
	var services []string
	for _, set := range facts.Typed[*appsv1.DaemonSet](s.Objects) {
		if name := set.Labels["svccontroller.k3s.cattle.io/svcname"]; name != "" {
			services = append(services, set.Labels["svccontroller.k3s.cattle.io/svcnamespace"]+"/"+name)
		}
	}
	if len(services) == 0 || len(manifest.Pools(s.Objects)) == 0 {
		return nil
	}
	return Findings{place{subject: "k3s's ServiceLB"}.finding(Error, "two-load-balancers",
		"MetalLB has pools, and ServiceLB also serves "+some(services, 4)+", so the two overwrite each other's addresses.",
		"Put the pools in the cluster file and run apply. "+
			"On a k3s that Slipway did not make, add servicelb to disable in /etc/rancher/k3s/config.yaml on every server, and restart them in turn.")}
}
