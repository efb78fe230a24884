package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func markChanging(ctx context.Context, machine *host.Host, held distro.Membership) error {
	held.Record.Changing = true
	return held.Record.Write(ctx, machine, distro.RecordPath)
}

func (i *installer) Update(n model.Node, held distro.Membership, first bool, wait time.Duration) distro.Update {
	return distro.Update{
		StoreConfig:  func(source distro.JoinSource) node.Task { return i.storeConfig(n, held, source) },
		Reconfigure:  i.reconfigure(n, held, first, wait),
		UpgradeProxy: i.upgradeProxy(n, held),
		RecordConfig: i.Record(n).Storing(plan.Update, ""),
	}
}

// storeConfig marks its host first, so that a file that is put back after a failure is stored again.
func (i *installer) storeConfig(n model.Node, held distro.Membership, source distro.JoinSource) node.Task {
	applied, wanted := parseConfig(held.Record.Settings), i.wanted
	changes := []plan.Change{{Action: plan.Update, Subject: "kubeadm's settings in the cluster", Diff: changedKeys(held.Record.Settings, i.wanted.String())}}
	// An upgrade restarts kube-proxy by itself.
	proxy := applied.proxy.yaml != wanted.proxy.yaml || applied.differs(wanted, "controlPlaneEndpoint") || held.Record.Changing && !i.upgrades(held)
	if proxy = proxy && !wanted.control.fields.Proxy.Disabled; proxy {
		changes = append(changes, plan.Change{Action: plan.Run, Subject: "restart kube-proxy, node by node"})
	}
	return node.Job{Changes: changes, Do: func(ctx context.Context, machine *host.Host) error {
		config, err := i.initConfig(n, scaledTimeouts(ctx))
		if err != nil {
			return err
		}
		if err := markChanging(ctx, machine, held); err != nil {
			return err
		}
		if _, err := run(ctx, machine, config, "", "init", "phase", "upload-config", "all"); err != nil || !proxy {
			return err
		}
		_, api := source()
		if config, err = i.proxyConfig(ctx, api.Reader, n); err != nil {
			return err
		}
		// The phase itself would also move kube-proxy to a version that the API servers may not have yet.
		objects, err := run(ctx, machine, config, "", "init", "phase", "addon", "kube-proxy", "--print-manifest")
		if err != nil {
			return err
		}
		if err := i.announce(ctx, api); err != nil {
			return err
		}
		return restartProxy(ctx, api, objects, (applied.proxyMode() == spec.ProxyIPVS) != (wanted.proxyMode() == spec.ProxyIPVS))
	}}
}

var serverLine = regexp.MustCompile(`(?m)^( *server: ).*$`)

// announce puts the endpoint where plain 'kubeadm join' looks for it.
func (i *installer) announce(ctx context.Context, api *kube.Client) error {
	return kube.Edit(ctx, api, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: "cluster-info"}},
		func(info *corev1.ConfigMap) {
			info.Data["kubeconfig"] = serverLine.ReplaceAllString(info.Data["kubeconfig"], "${1}https://"+i.cluster.ControlPlane.Endpoint.String())
		})
}

const cleanupName = "slipway-cleanup"

// withCleanup has each kube-proxy remove all of its rules before it starts. By itself it does that only from and to nftables.
func withCleanup(pod *corev1.PodSpec, wanted bool) {
	pod.InitContainers = slices.DeleteFunc(pod.InitContainers, func(c corev1.Container) bool { return c.Name == cleanupName })
	if wanted {
		cleanup := *pod.Containers[0].DeepCopy()
		cleanup.Name, cleanup.Command = cleanupName, append(cleanup.Command, "--cleanup")
		cleanup.LivenessProbe, cleanup.ReadinessProbe, cleanup.StartupProbe = nil, nil, nil
		pod.InitContainers = append(pod.InitContainers, cleanup)
	}
}

func restartProxy(ctx context.Context, api *kube.Client, objects string, cleanUp bool) error {
	name := metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kube-proxy"}
	for document := range strings.SplitSeq(objects, "\n---\n") {
		var wanted corev1.ConfigMap
		if yaml.Unmarshal([]byte(document), &wanted) != nil || wanted.Kind != "ConfigMap" {
			continue
		}
		if err := kube.Edit(ctx, api, &corev1.ConfigMap{ObjectMeta: name}, func(live *corev1.ConfigMap) { live.Data = wanted.Data }); err != nil {
			return err
		}
		return kube.Edit(ctx, api, &appsv1.DaemonSet{ObjectMeta: name}, func(set *appsv1.DaemonSet) {
			metav1.SetMetaDataAnnotation(&set.Spec.Template.ObjectMeta, "slipway/config", digest.FromString(document).String())
			withCleanup(&set.Spec.Template.Spec, cleanUp)
		})
	}
	return errors.New("kubeadm printed no ConfigMap for kube-proxy; see " + logPath)
}

// upgrades is true also for a host on which kubeadm got half way.
func (i *installer) upgrades(held distro.Membership) bool {
	return held.Version != i.cluster.Version || parseConfig(held.Record.Settings).differs(i.wanted, "kubernetesVersion", "imageRepository")
}

// kubeadm leaves a copy of etcd's data there each time.
const thenTidied = `rm -rf --one-file-system /etc/kubernetes/tmp/kubeadm-*; `

func upgrade(ctx context.Context, machine *host.Host, config upgradeConfiguration, args ...string) error {
	config.typeMeta = typeMeta{kubeadmFormat, "UpgradeConfiguration"}
	text, err := yaml.Marshal(config)
	if err == nil {
		_, err = run(ctx, machine, string(text), thenTidied, append([]string{"upgrade"}, args...)...)
	}
	return err
}

// reconfigure is 'kubeadm upgrade' also with no new version: it replaces only the pods that differ, and puts back one that does not start.
func (i *installer) reconfigure(n model.Node, held distro.Membership, first bool, wait time.Duration) node.Task {
	applied, wanted, upgrades := parseConfig(held.Record.Settings), i.wanted, i.upgrades(held)
	options := &upgradeOptions{
		// kubeadm would restart etcd for any change to the API server.
		EtcdUpgrade: upgrades || held.Record.Changing || applied.differs(wanted, "etcd"), CertificateRenewal: upgrades, ImagePullPolicy: "Never",
		// Its test Job needs a free node and an image of its own choice. Slipway's own gates come before and after.
		IgnorePreflightErrors: append(registration(i.cluster, n).IgnorePreflightErrors, "CreateJob"),
	}
	if !upgrades && !applied.differs(wanted, "dns") {
		options.SkipPhases = []string{"addon"}
	} else if !upgrades || i.mayKeepLocalProxy() {
		options.SkipPhases = []string{"addon/kube-proxy"}
	}
	if wanted.control.fields.DNS.Disabled {
		options.SkipPhases = append(options.SkipPhases, "addon/coredns")
	}
	config, args, subject := upgradeConfiguration{Node: options}, []string{"node"}, "restart the components whose settings change"
	if upgrades {
		subject = fmt.Sprintf("kubeadm upgrade, from %s to %s", held.Version, i.cluster.Version)
	}
	if upgrades && first {
		config, args = upgradeConfiguration{Apply: options}, []string{"apply", "--yes"}
		options.KubernetesVersion = "v" + i.cluster.Version.String()
	}
	return node.Running(subject, func(ctx context.Context, machine *host.Host) error {
		if err := markChanging(ctx, machine, held); err != nil {
			return err
		}
		config.Timeouts = scaledTimeouts(ctx)
		config.Timeouts.UpgradeManifests = await.Scaled(ctx, wait).String()
		return upgrade(ctx, machine, config, args...)
	})
}

func fetchKubeletConfig() node.Task {
	return node.Running("kubeadm upgrade node, for "+kubeletSettings, func(ctx context.Context, machine *host.Host) error {
		options := &upgradeOptions{SkipPhases: []string{"preflight", "control-plane", "addon"}}
		return upgrade(ctx, machine, upgradeConfiguration{Node: options, Timeouts: scaledTimeouts(ctx)}, "node")
	})
}

// followEndpoint leaves the kubelet of a control-plane host with its own API server.
func (i *installer) followEndpoint(n model.Node) node.Task {
	const script = `server=$1; shift; sed -i -E "s|^( *server: ).*|\1$server|" "$@"; if [ "$1" = ` + kubeletConf + ` ]; then systemctl restart kubelet; fi`
	paths, server := []string{kubeletConf}, "https://"+i.cluster.ControlPlane.Endpoint.String()
	if n.IsControlPlane() {
		paths = []string{adminConf, superAdminConf}
	}
	var stale []string
	for _, found := range n.Facts.Certificates {
		atHost := slices.ContainsFunc(i.cluster.ControlPlanes(), func(h spec.Host) bool { return found.Server == "https://"+i.ownEndpoint(h) })
		if slices.Contains(paths, found.Path) && atHost && found.Server != server {
			stale = append(stale, found.Path)
		}
	}
	if len(stale) == 0 || len(i.movedEndpoint()) == 0 {
		return nil
	}
	return node.Commands("point "+strings.Join(stale, " and ")+" at "+server,
		host.Script("point the node at the endpoint", script, append([]string{server}, stale...)...).Or(windowsLibrary, "Set-Server"))
}
