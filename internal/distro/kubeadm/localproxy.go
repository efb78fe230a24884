package kubeadm

import (
	"context"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Kubespray puts a proxy for the API on each node, and points kube-proxy at it. kubeadm would point kube-proxy back at
// the endpoint, which there is one host's own address, so every node's Services would then depend on that host.

// mayKeepLocalProxy is false once the endpoint outlives any one host.
func (i *installer) mayKeepLocalProxy() bool {
	return i.wanted.adopted && !i.wanted.control.fields.Proxy.Disabled && len(i.movedEndpoint()) == 0
}

// proxyConfig is the configuration from which kubeadm makes kube-proxy. Without a local proxy it is the cluster's.
func (i *installer) proxyConfig(ctx context.Context, n model.Node, local string) (string, error) {
	changed := *i
	if local != "" {
		if err := changed.wanted.merge(spec.Patches{Kubeadm: patchOf(clusterConfiguration{ControlPlaneEndpoint: local})}); err != nil {
			return "", err
		}
	}
	return changed.initConfig(n, scaledTimeouts(ctx))
}

func kubectlGet(ctx context.Context, machine *host.Host, args ...string) (string, error) {
	return machine.Run(ctx, host.Program(append([]string{"kubectl", "--kubeconfig", adminConf, "--namespace", "kube-system", "get"}, args...)...))
}

// localProxyOn asks a host that an upgrade has given kubectl. It is empty where kubeadm may have its way.
func (i *installer) localProxyOn(ctx context.Context, machine *host.Host) (string, error) {
	if !i.mayKeepLocalProxy() {
		return "", nil
	}
	kubeconfig, err := kubectlGet(ctx, machine, "configmap", "kube-proxy", `--output=jsonpath={.data.kubeconfig\.conf}`)
	return facts.LoopbackServer(kubeconfig), err
}

// upgradeProxy waits, as kubeadm does, for the host that upgrades the last API server: kube-proxy must not be newer than any.
func (i *installer) upgradeProxy(ctx context.Context, machine *host.Host, n model.Node, local string) error {
	images, err := kubectlGet(ctx, machine, "pods", "--selector=component=kube-apiserver", "--output=jsonpath={.items[*].spec.containers[0].image}")
	isOld := func(image string) bool { return !strings.HasSuffix(image, ":v"+i.cluster.Version.String()) }
	if err != nil || slices.ContainsFunc(strings.Fields(images), isOld) {
		return err
	}
	config, err := i.proxyConfig(ctx, n, local)
	if err == nil {
		_, err = run(ctx, machine, config, "", "init", "phase", "addon", "kube-proxy")
	}
	return err
}
