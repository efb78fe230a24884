package kubeadm

import (
	"context"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Kubespray puts a proxy for the API on each node, and points kube-proxy at it. kubeadm would point kube-proxy back at
// the endpoint, which there is one host's own address, so every node's Services would then depend on that host.

// mayKeepLocalProxy is false once the endpoint outlives any one host.
func (i *installer) mayKeepLocalProxy() bool {
	return i.wanted.adopted && !i.wanted.control.fields.Proxy.Disabled && len(i.movedEndpoint()) == 0
}

// proxyConfig is the configuration from which kubeadm makes kube-proxy. Without a local proxy it is the cluster's.
func (i *installer) proxyConfig(ctx context.Context, api *kube.Reader, n model.Node) (string, error) {
	changed := *i
	if i.mayKeepLocalProxy() {
		kubeconfig, err := stored(ctx, api, "kube-proxy", "kubeconfig.conf")
		if local := facts.LoopbackServer(kubeconfig); local != "" {
			err = changed.wanted.merge(spec.Patches{Kubeadm: patchOf(clusterConfiguration{ControlPlaneEndpoint: local})})
		}
		if err != nil {
			return "", err
		}
	}
	return changed.initConfig(n, scaledTimeouts(ctx))
}

// upgradeProxy is nil where 'kubeadm upgrade' does that.
func (i *installer) upgradeProxy(n model.Node, held distro.Membership) distro.ClusterTask {
	if !i.mayKeepLocalProxy() || !i.upgrades(held) {
		return nil
	}
	return func(source distro.JoinSource) node.Task {
		return node.Running("restart kube-proxy at "+i.cluster.Version.String()+", node by node", func(ctx context.Context, machine *host.Host) error {
			_, api := source()
			config, err := i.proxyConfig(ctx, api.Reader, n)
			if err == nil {
				_, err = run(ctx, machine, config, "", "init", "phase", "addon", "kube-proxy")
			}
			return err
		})
	}
}
