// Package k3s builds clusters with k3s and its embedded etcd.
package k3s

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const (
	program           = linux.Bin + "/k3s"
	configFolder      = "/etc/rancher/k3s"
	adminKubeconfig   = configFolder + "/k3s.yaml"
	dataFolder        = "/var/lib/rancher/k3s"
	agentFolder       = dataFolder + "/agent"
	serverFolder      = dataFolder + "/server"
	agentCA           = agentFolder + "/server-ca.crt"
	kubeletKubeconfig = agentFolder + "/kubelet.kubeconfig"
	staticPods        = agentFolder + "/pod-manifests"
	serverCA          = serverFolder + "/tls/server-ca.crt"
	etcdData          = serverFolder + "/db/etcd/member"
	// tombstone is how k3s notes that its etcd has been taken out of the cluster.
	tombstone = serverFolder + "/db/etcd/tombstone"

	serverUnit, agentUnit = "k3s.service", "k3s-agent.service"
)

// Distribution implements distro.Distribution.
type Distribution struct{}

// Survey implements distro.Distribution.
func (Distribution) Survey(ctx context.Context, machine host.Reader) (distro.Membership, error) {
	files, answers, err := machine.Survey(ctx, distro.Evidence(agentCA, serverCA, kubeletKubeconfig, adminKubeconfig, etcdData, tombstone),
		[]host.Question{host.AskK3s})
	if err != nil {
		return distro.Membership{}, err
	}
	return membershipOf(files, answers[host.AskK3s])
}

var versionLine, serverLine = regexp.MustCompile(`k3s version (\S+)`), regexp.MustCompile(`(?m)^( *server: https://)\S+:(\d+)$`)

func membershipOf(files host.Texts, versionText string) (distro.Membership, error) {
	held, err := distro.Held(files, spec.K3s, cmp.Or(files[serverCA], files[agentCA]), files.Has(kubeletKubeconfig))
	// What does not parse stays zero, and is then taken to differ from the file.
	if version, server := versionLine.FindStringSubmatch(versionText), serverLine.FindStringSubmatch(files[adminKubeconfig]); version != nil && server != nil {
		held.Version, _ = spec.ParseVersion(version[1])
		held.APIPort, _ = strconv.Atoi(server[2])
	}
	// A server that has lost its place in etcd must join again. An adopted one may have another datastore.
	if held.State == distro.Member && held.Record.Role.Roles().Has(spec.RunsEtcd) && (!files.Has(etcdData) && !held.Record.Adopted || files.Has(tombstone)) {
		held.State = distro.Unfinished
	}
	// k3s has no 'kubeadm reset', so a host keeps its unit and configuration when it joins again.
	held.Adopted = held.Adopted || held.Record.Adopted && held.State == distro.Unfinished
	return held, err
}

// Kubeconfig implements distro.Distribution. k3s's own names loopback, so this has the endpoint that the host's certificate was made for.
func (Distribution) Kubeconfig(ctx context.Context, machine host.Reader) ([]byte, error) {
	files, err := machine.Read(ctx, distro.Evidence(adminKubeconfig, kubeletKubeconfig)...)
	if err == nil && !files.Has(adminKubeconfig) {
		err = errors.New(adminKubeconfig + " is missing; restart k3s, which writes it")
	}
	held, heldErr := membershipOf(files, "")
	name := settingsIn(held.Record.Settings).Endpoint.Host
	if name == "" && held.Record.Address.IsValid() {
		name = held.Record.Address.String()
	}
	return []byte(serverLine.ReplaceAllString(files[adminKubeconfig], "${1}"+cmp.Or(name, "127.0.0.1")+":${2}")), cmp.Or(err, heldErr)
}

// Explain implements distro.Distribution.
func (Distribution) Explain(ctx context.Context, machine host.Reader) string {
	return node.Journal(ctx, machine, serverUnit) + node.Journal(ctx, machine, agentUnit)
}

// Plane implements distro.Distribution.
func (Distribution) Plane(ctx context.Context, machine host.Reader) (hasEtcd, hasAPIServer bool) {
	files, _ := machine.Read(ctx, etcdData) // a host that does not answer is named elsewhere
	return files.Has(etcdData), true
}

// Ports implements distro.Distribution.
func (Distribution) Ports(file *spec.Cluster) []model.Port {
	const plane, member, all, nobody = model.ControlPlane, model.Etcd, model.Everyone, model.Nobody
	return []model.Port{
		model.TCP(file.APIPort(), "k3s and its API", plane, all), model.TCP(2379, "etcd's clients", member, plane),
		model.TCP(2380, "etcd's peers", member, member),
		// metrics-server, which may run on any node, asks each kubelet.
		model.TCP(10250, "the kubelet", all, all), model.TCP(6444, "k3s's own way to the API", all, nobody),
		model.TCP(10010, "containerd's streams", all, nobody),
		model.TCP(2381, "etcd's health", member, nobody), model.TCP(10248, "the kubelet's health", all, nobody),
		model.TCP(10256, "kube-proxy's health", all, nobody),
	}
}

// Layout implements distro.Distribution. Data leaves out storage, which has the volumes.
func (Distribution) Layout() distro.Layout {
	return distro.Layout{
		Release: spec.ComponentK3s, ReadyPath: "readyz", DataFolders: []string{"kubelet", "rancher"},
		Traits:     model.Traits{EmbeddedRuntime: true, EmbeddedKubelet: true, EmbeddedControlPlane: true, ForwardingPods: true},
		Helpers:    dataFolder + "/data/current/bin/aux",
		StaticPods: staticPods, AdminKubeconfig: adminKubeconfig, Database: etcdData + "/snap/db",
		Data: []string{
			serverFolder, "/run/k3s", "/var/lib/kubelet", agentFolder, dataFolder + "/data", adminKubeconfig, memberPath + halted,
			restoringPath, "/etc/rancher/node",
			"/var/log/pods", "/var/log/containers", restoreLog, workFolder,
		},
	}
}

// EtcdFolder implements distro.Distribution.
func (Distribution) EtcdFolder(*spec.Cluster, string) string { return serverFolder + "/db" }

// installer implements distro.Installer.
type installer struct {
	cluster *model.Cluster
	picker  *artifact.Picker
	secrets *redact.Set
	// settings are the file's, or an adopted cluster's own.
	settings settings
}

// Installer implements distro.Distribution.
func (Distribution) Installer(cluster *model.Cluster, picker *artifact.Picker, secrets *redact.Set) (distro.Installer, error) {
	given := settingsIn(cluster.Settings)
	if !given.Adopted {
		given = settingsOf(cluster.Cluster)
	}
	return &installer{cluster, picker, secrets, given}, nil
}
