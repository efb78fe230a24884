package flannel

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func deviceOf(vni int) string { return fmt.Sprint("flannel.", vni) }

// liveBackend is the file's where flannel has no settings, or none that parse, which apply fixes.
func liveBackend(ctx context.Context, api *kube.Reader, wanted backend) (backend, error) {
	var settings corev1.ConfigMap
	if err := api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: settingsName}, &settings); err != nil {
		return wanted, client.IgnoreNotFound(err)
	}
	if live, parsed := confIn(&settings); parsed {
		return live.Backend, nil
	}
	return wanted, nil
}

func fixed(ctx context.Context, api *kube.Reader, cluster *model.Cluster) (string, error) {
	wanted := netConfOf(cluster).Backend
	live, err := liveBackend(ctx, api, wanted)
	if live.Type == wanted.Type {
		return "", err
	}
	return fmt.Sprintf("flannel runs with the back end %s, and nodes that differ in that cannot talk", live.Type), err
}

func moves(ctx context.Context, api *kube.Reader, cluster *model.Cluster) (string, error) {
	wanted := netConfOf(cluster).Backend
	live, err := liveBackend(ctx, api, wanted)
	if live.VNI == wanted.VNI && live.Port == wanted.Port {
		return "", err
	}
	return fmt.Sprintf("flannel moves from VNI %d and UDP port %d to VNI %d and port %d", live.VNI, live.Port, wanted.VNI, wanted.Port), err
}

// tidy removes the device of an earlier VNI, which flannel leaves.
func tidy(cluster *model.Cluster, n model.Node) (job node.Job) {
	var stale []string
	for _, link := range n.Facts.Links {
		if settings := cluster.Network.Flannel; settings.Backend == spec.FlannelVXLAN && link.Name == deviceOf(link.VNI) && link.VNI != settings.VNI {
			stale = append(stale, link.Name)
		}
	}
	if len(stale) == 0 {
		return job
	}
	return node.Commands("remove "+strings.Join(stale, " and "),
		host.Script("remove the old VXLAN device", `for name; do ip link delete "$name"; done`, stale...))
}
