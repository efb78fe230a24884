// Package flannel is the flannel pod network.
package flannel

import (
	"encoding/json"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

var (
	daemonImage = artifact.Only(spec.ComponentFlannel)
	pluginImage = artifact.ImageName{Component: spec.ComponentFlannel, Name: "flannel-cni-plugin"}
)

// Network is flannel.
var Network = addon.Network{Build: build, Traffic: traffic}

func traffic(network spec.Network) string {
	if network.Flannel.Backend == spec.FlannelVXLAN {
		return fmt.Sprintf("VXLAN, on UDP port %d", network.Flannel.Port)
	}
	return "packets from and to " + network.PodCIDR.String()
}

func build(cluster *model.Cluster, picker *artifact.Picker) (addon.Addon, error) {
	release := addon.Open(picker, spec.ComponentFlannel, "kube-flannel.yml")
	addon.Patch(release, "kube-flannel-cfg", func(settings *corev1.ConfigMap) error {
		text, err := json.Marshal(netConfOf(cluster.Network))
		settings.Data["net-conf.json"] = string(text)
		return err
	})
	addon.Patch(release, "kube-flannel-ds", func(set *appsv1.DaemonSet) error { return patchDaemon(cluster, picker, set) })
	items, err := release.Items()
	built := addon.Addon{NodeImages: []artifact.ImageName{daemonImage, pluginImage}, Stages: []addon.Stage{{Title: "Start flannel", Items: items}}}
	if cluster.Network.Flannel.Backend == spec.FlannelVXLAN {
		built.Modules = []string{"vxlan"}
	}
	return built, err
}

type netConf struct {
	Network        string
	EnableNFTables bool
	Backend        backend
}

type backend struct {
	Type      spec.FlannelBackend
	VNI, Port int `json:",omitempty"`
}

func netConfOf(network spec.Network) netConf {
	conf := netConf{network.PodCIDR.String(), network.ProxyMode == spec.ProxyNFTables, backend{Type: network.Flannel.Backend}}
	if conf.Backend.Type == spec.FlannelVXLAN {
		conf.Backend.VNI, conf.Backend.Port = network.Flannel.VNI, network.Flannel.Port
	}
	return conf
}

func patchDaemon(cluster *model.Cluster, picker *artifact.Picker, set *appsv1.DaemonSet) error {
	pod := &set.Spec.Template
	plugin, pluginErr := addon.Container(pod, "install-cni-plugin")
	install, installErr := addon.Container(pod, "install-cni")
	daemon, daemonErr := addon.Container(pod, "kube-flannel")
	if err := errors.Join(pluginErr, installErr, daemonErr); err != nil {
		return err
	}
	plugin.Image, install.Image, daemon.Image = picker.Reference(pluginImage), picker.Reference(daemonImage), picker.Reference(daemonImage)
	// Else flannel takes the first address of the default route's interface, which may be the VIP or the wrong network.
	daemon.Env = append(daemon.Env, corev1.EnvVar{Name: "NODE_ADDRESS", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.hostIP"}}})
	daemon.Args = append(daemon.Args, "--iface=$(NODE_ADDRESS)")
	// Until this file exists, new pods fail and then sit out a delay.
	daemon.StartupProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"test", "-f", "/run/flannel/subnet.env"}}},
		PeriodSeconds: 1, TimeoutSeconds: 10, FailureThreshold: 600,
	}
	addon.OnEveryNode(cluster, set)
	return nil
}
