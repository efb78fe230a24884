// Package calico is the Calico pod network, which the Tigera operator runs.
package calico

import (
	"context"
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const namespace, operatorName, vxlanPort = "calico-system", "tigera-operator", 4789

// Network is Calico.
var Network = addon.Network{
	Build: build, Traffic: traffic, Fixed: fixed, Runs: runs, Windows: onWindows, Policies: true, OwnPlugins: true,
	Data: []string{
		"/etc/cni/net.d/10-calico.conflist", "/etc/cni/net.d/calico-kubeconfig", "/var/lib/calico", "/run/calico", "/var/log/calico",
		"/opt/cni/bin/calico", "/opt/cni/bin/calico-ipam", "/opt/cni/bin/flannel", "/opt/cni/bin/host-local", "/opt/cni/bin/loopback",
		"/opt/cni/bin/portmap", "/opt/cni/bin/tuning",
	},
}

func image(name string) artifact.ImageName {
	return artifact.ImageName{Component: spec.ComponentCalico, Name: name}
}

func traffic(network spec.Network) string {
	switch network.Calico.Encapsulation {
	case spec.CalicoVXLAN:
		return fmt.Sprintf("VXLAN, on UDP port %d", vxlanPort)
	case spec.CalicoIPIP:
		return "IP in IP, which is protocol 4, or BGP on TCP port 179"
	}
	return "packets from and to " + network.PodCIDR.String() + ", or BGP on TCP port 179"
}

// livePool is the zero pool for a cluster with no Installation.
func livePool(ctx context.Context, api *kube.Reader) (pool, error) {
	live, err := addon.Read[struct {
		Spec installationSpec `json:"spec"`
	}](ctx, api, installationName())
	if pools := live.Spec.Network.Pools; len(pools) > 0 {
		return pools[0], nil
	} else if meta.IsNoMatchError(err) {
		return pool{}, nil
	}
	return pool{}, client.IgnoreNotFound(err)
}

func runs(ctx context.Context, api *kube.Reader, network *spec.Network) (bool, error) {
	live, err := livePool(ctx, api)
	for choice, known := range encapsulations {
		if strings.TrimSuffix(live.Encapsulation, "CrossSubnet") == known.name {
			network.Calico.Encapsulation = choice
		}
	}
	return live.CIDR != "", err
}

func fixed(ctx context.Context, api *kube.Reader, cluster *model.Cluster) (string, error) {
	live, err := livePool(ctx, api)
	wanted := poolOf(cluster.Network)
	live.Encapsulation = strings.TrimSuffix(live.Encapsulation, "CrossSubnet")
	if live.CIDR == "" ||
		live.Name == wanted.Name && live.CIDR == wanted.CIDR && live.BlockSize == wanted.BlockSize && live.Encapsulation == wanted.Encapsulation {
		return "", err
	}
	return fmt.Sprintf("Calico has the pool %s of %s, in blocks of /%d and with the encapsulation %s, and pods would lose each other while that changes",
		live.Name, live.CIDR, live.BlockSize, live.Encapsulation), nil
}

func build(cluster *model.Cluster, picker *artifact.Picker) (addon.Addon, error) {
	release := addon.Open(picker, spec.ComponentCalico, "tigera-operator.yaml", "operator-crds.yaml")
	addon.Patch(release, operatorName, func(deployment *appsv1.Deployment) error {
		return patchOperator(deployment, picker.Reference(image("operator")))
	})
	operator, err := release.Items()
	bgp := cluster.Network.Calico.BGP
	if err == nil {
		err = widenASNs(operator, bgp)
	}
	passwords, passwordsErr := kube.FromTyped(secrets(bgp)...)
	own, sessions := installation(cluster), routers(bgp)
	built := addon.Addon{
		Name: "calico", Settings: append([]*unstructured.Unstructured{own}, sessions...),
		NodeImages: []artifact.ImageName{image("operator"), image("node"), image("cni"), image("typha"), image("kube-controllers")},
		Ports: []model.Port{
			model.TCP(5473, "Calico's Typha", model.Everyone, model.Everyone),
			model.TCP(9098, "Typha's health", model.Everyone, model.Nobody), model.TCP(9099, "Felix's health", model.Everyone, model.Nobody),
		},
		Stages: []addon.Stage{
			{Title: "Start the Tigera operator", Items: operator},
			{Title: "Configure Calico", Items: append(sessions, own), Ready: hasDaemon},
			// The operator makes their namespace.
			{Title: "Start Calico", Items: passwords, Made: workloads},
		},
	}
	if usesBGP(cluster.Network.Calico) {
		built.Ports = append(built.Ports, model.TCP(179, "Calico's BGP", model.Everyone, model.Everyone))
	}
	if encapsulation := cluster.Network.Calico.Encapsulation; encapsulation != spec.CalicoNone {
		built.Modules = []string{string(encapsulation)}
	}
	if cluster.Network.Calico.Encapsulation == spec.CalicoVXLAN {
		built.Ports = append(built.Ports, model.Port{Protocol: "udp", Number: vxlanPort, User: "Calico's VXLAN", On: model.Everyone,
			From: model.Everyone, Tunnel: true})
	}
	if cluster.HasWindows() {
		err = errors.Join(err, addWindows(&built, cluster))
	}
	return built, errors.Join(err, passwordsErr)
}

func patchOperator(deployment *appsv1.Deployment, reference string) error {
	operator, err := addon.Container(&deployment.Spec.Template, operatorName)
	if err != nil {
		return err
	}
	// The operator has the versions of Calico's images built in.
	if operator.Image != reference {
		return fmt.Errorf("it runs %s, and this Slipway has %s; leave versions.calico out", operator.Image, reference)
	}
	// Slipway applies the definitions, and the two would undo each other's.
	operator.Args = append(operator.Args, "-manage-crds=false")
	return nil
}

// hasDaemon gives the operator's reason while it has not started on the nodes.
func hasDaemon(ctx context.Context, api *kube.Reader) error {
	err := api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "calico-node"}, new(appsv1.DaemonSet))
	if err != nil {
		if degraded, _ := addon.ConditionOf(ctx, api, addon.Named(operatorAPI, "TigeraStatus", "", "calico"),
			"Degraded"); degraded.Status == metav1.ConditionTrue {
			return errors.New("the operator says: " + degraded.Message)
		}
	}
	return err
}

// workloads are waited for in place of the operator's status, which one node in maintenance would spoil.
func workloads(context.Context, *kube.Reader) ([]*unstructured.Unstructured, error) {
	return []*unstructured.Unstructured{
		addon.Named("apps/v1", "Deployment", namespace, "calico-typha"), addon.Named("apps/v1", "DaemonSet", namespace, "calico-node"),
		addon.Named("apps/v1", "Deployment", namespace, "calico-kube-controllers"),
	}, nil
}
