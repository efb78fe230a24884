// Package flannel is the flannel pod network.
package flannel

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

var (
	daemonImage = artifact.Only(spec.ComponentFlannel)
	pluginImage = artifact.ImageName{Component: spec.ComponentFlannel, Name: "flannel-cni-plugin"}
)

// Network is flannel.
var Network = addon.Network{
	Build: build, Traffic: traffic, Fixed: fixed, Moves: moves, Tidy: tidy, Windows: onWindows, Runs: runs, Enforcer: &enforcer,
	Range: facts.RangeFinder{ConfigMap: settingsName, Pods: "app=flannel", Range: rangeIn},
	Data:  []string{"/etc/cni/net.d/10-flannel.conflist", "/opt/cni/bin/flannel", "/run/flannel", "/var/lib/cni/flannel", "/var/lib/cni/networks/cbr0"},
}

const namespace, daemonName, settingsName, settingsKey = "kube-flannel", "kube-flannel-ds", "kube-flannel-cfg", "net-conf.json"

func rangeIn(settings *corev1.ConfigMap) facts.NetworkRange {
	conf, _ := confIn(settings) // flannel's own log names a broken one
	return facts.NetworkRange{Prefix: facts.FirstIPv4(conf.Network), VNI: conf.Backend.VNI, Port: conf.Backend.Port}
}

func runs(ctx context.Context, api *kube.Reader, network *spec.Network) (bool, error) {
	var settings corev1.ConfigMap
	err := api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: daemonName}, new(appsv1.DaemonSet))
	if err == nil {
		err = api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: settingsName}, &settings)
	}
	if err != nil {
		return false, client.IgnoreNotFound(err)
	}
	live, parsed := confIn(&settings)
	if parsed = parsed && (live.Backend.Type == spec.FlannelVXLAN || live.Backend.Type == spec.FlannelHostGW); parsed {
		network.Flannel = spec.Flannel{Backend: live.Backend.Type, VNI: live.Backend.VNI, Port: live.Backend.Port}
	}
	return parsed, nil
}

// confIn fills in flannel's own defaults.
func confIn(settings *corev1.ConfigMap) (live netConf, parsed bool) {
	parsed = json.Unmarshal([]byte(settings.Data[settingsKey]), &live) == nil
	if live.Backend.Type == spec.FlannelVXLAN {
		live.Backend.VNI, live.Backend.Port = cmp.Or(live.Backend.VNI, 1), cmp.Or(live.Backend.Port, 8472)
	}
	return live, parsed
}

func traffic(network spec.Network) string {
	if network.Flannel.Backend == spec.FlannelVXLAN {
		return fmt.Sprintf("VXLAN, on UDP port %d", network.Flannel.Port)
	}
	return "packets from and to " + network.PodCIDR.String()
}

func build(cluster *model.Cluster, picker *artifact.Picker) (addon.Addon, error) {
	release := addon.Open(picker, spec.ComponentFlannel, "kube-flannel.yml")
	own := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: settingsName}, Data: map[string]string{settingsKey: Config(cluster)}}
	addon.Patch(release, settingsName, func(settings *corev1.ConfigMap) error {
		maps.Copy(settings.Data, own.Data)
		return nil
	})
	settings, settingsErr := kube.FromTyped(own)
	addon.Patch(release, daemonName, func(set *appsv1.DaemonSet) error { return patchDaemon(cluster, picker, set) })
	items, err := release.Items()
	built := addon.Addon{Name: "flannel", Settings: settings, NodeImages: []artifact.ImageName{daemonImage, pluginImage},
		Stages: []addon.Stage{{Title: "Start flannel", Items: items}}}
	built.Ports = []model.Port{model.TCP(8081, "flannel's health", model.Everyone, model.Nobody)}
	if cluster.Network.Flannel.Backend == spec.FlannelVXLAN {
		built.Modules = []string{"vxlan"}
		built.Ports = append(built.Ports, model.Port{Protocol: "udp", Number: uint16(cluster.Network.Flannel.Port), User: "flannel's VXLAN", On: model.Everyone,
			From: model.Everyone, Tunnel: true})
	}
	policiesErr := enforcePolicies(&built, cluster, picker)
	return built, errors.Join(err, settingsErr, policiesErr)
}

type netConf struct {
	Network        string
	EnableNFTables bool
	Backend        backend
}

type backend struct {
	Type           spec.FlannelBackend
	VNI, Port, MTU int `json:",omitempty"`
}

// Config is flannel's net-conf.json.
func Config(cluster *model.Cluster) string { return netConfOf(cluster).String() }

func (c netConf) String() string {
	text, _ := json.Marshal(c) // it holds only text and numbers
	return string(text)
}

func netConfOf(cluster *model.Cluster) netConf {
	network := cluster.Network
	conf := netConf{network.PodCIDR.String(), network.ProxyMode == spec.ProxyNFTables, backend{Type: network.Flannel.Backend}}
	if conf.Backend.Type == spec.FlannelVXLAN {
		conf.Backend.VNI, conf.Backend.Port = network.Flannel.VNI, network.Flannel.Port
		// Else each node would go by its own link, and send what another's cannot take.
		if smallest, largest := cluster.MTUs(); smallest < largest {
			conf.Backend.MTU = smallest
		}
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
	daemon.Env = append(daemon.Env, corev1.EnvVar{Name: "NODE_ADDRESS",
		ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.hostIP"}}})
	daemon.Args = append(daemon.Args, "--iface=$(NODE_ADDRESS)")
	addon.BypassProxy(cluster, daemon)
	// Until this file exists, new pods fail and then sit out a delay.
	daemon.StartupProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"test", "-f", "/run/flannel/subnet.env"}}},
		PeriodSeconds: 1, TimeoutSeconds: 10, FailureThreshold: 600,
	}
	// flannel reads its settings only when it starts.
	if settings := cluster.Network.Flannel; settings.Backend == spec.FlannelVXLAN {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "slipway/vxlan", fmt.Sprint(settings.VNI, ":", settings.Port))
	}
	addon.OnEveryNode(cluster, set)
	return nil
}
