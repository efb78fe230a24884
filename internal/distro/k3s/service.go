package k3s

import (
	"fmt"
	"net/netip"
	"path"

	"github.com/slipway-k8s/slipway/internal/addon/flannel"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const (
	// memberPath has the tokens, and is written only when the host joins.
	memberPath  = configFolder + "/config.yaml.d/20-slipway-member.yaml"
	patchPath   = configFolder + "/config.yaml.d/30-slipway-patch.yaml"
	proxyPath   = configFolder + "/slipway.env"
	flannelPath = configFolder + "/slipway-flannel.json"
)

const unitText = `[Unit]
Description=k3s
Wants=network-online.target
After=network-online.target swap.target
ConditionPathExists=` + memberPath + `

[Service]
Type=notify
EnvironmentFile=-` + proxyPath + `
%sExecStart=` + program + ` %s
# A server waits for its quorum, however long that takes.
TimeoutStartSec=0
Restart=always
RestartSec=5
Delegate=yes
# Containers outlive a restart.
KillMode=process
LimitNOFILE=1048576
LimitNPROC=infinity
TasksMax=infinity

[Install]
WantedBy=multi-user.target
`

const hasItsEtcd = `# A server that has lost its data or its membership would start an empty cluster, and take the VIP.
ExecStartPre=/bin/sh -c '[ ! -e ` + tombstone + ` ] && [ -e ` + etcdData + ` -o -e ` + distro.UnfinishedPath +
	` ] || { echo this server is no member of etcd, so run slipway apply; exit 1; }'
`

// nodeConfig is what config.yaml says of one host.
type nodeConfig struct {
	Name           string   `json:"node-name"`
	Address        string   `json:"node-ip"`
	Server         string   `json:"server,omitempty"`
	KubeconfigMode string   `json:"write-kubeconfig-mode,omitempty"`
	FlannelLink    string   `json:"flannel-iface,omitempty"`
	FlannelConf    string   `json:"flannel-conf,omitempty"`
	ProxyArgs      []string `json:"kube-proxy-arg"`
}

func unitOf(n model.Node) string {
	if n.IsControlPlane() {
		return serverUnit
	}
	return agentUnit
}

func secret(path, text string) node.File {
	file := node.Config(path, text)
	file.Mode, file.Secret = 0o600, true
	return file
}

func (i *installer) program(n model.Node) node.Files {
	return node.Programs(i.picker, spec.ComponentK3s, n.Facts.Platform(), linux.Bin, "k3s")
}

// Software has no images, as k3s's own are in its air-gap archive.
func (i *installer) Software(n model.Node) (distro.Software, error) {
	service, err := i.service(n)
	return distro.Software{
		Service: service, ServiceName: string(spec.K3s), RuntimeTools: i.runtimeTools(n), Tools: i.tools(n), OwnTools: i.ownTools(n),
		Load:  func(images []artifact.Image) node.Task { return loading{i.picker.Source, images} },
		Unpin: func(images []artifact.Image) node.Task { return unpinning(images) },
	}, err
}

func (i *installer) service(n model.Node) (node.Service, error) {
	service := node.Service{Unit: unitOf(n), Slow: true, Files: i.program(n)}
	if n.Adopted {
		return service, nil
	}
	command, before := "agent", ""
	if n.IsControlPlane() {
		command, before = "server", hasItsEtcd
	}
	if !n.Facts.SharedKernel && !i.cluster.KeepsSwap(n) {
		before += "ExecStartPre=-swapoff --all\n"
	}
	kubelet, err := distro.NodeKubelet(i.cluster, n)
	service.Condition, service.Files = memberPath, service.With(linux.Resolver(n)).With(node.Files{
		node.Config("/etc/systemd/system/"+service.Unit, fmt.Sprintf(unitText, before, command)),
		node.Config(configFolder+"/config.yaml", i.config(n)),
		secret(configFolder+"/registries.yaml", registriesOf(i.cluster.Cluster)),
		node.Config(agentFolder+"/etc/kubelet.conf.d/10-slipway.conf", kubelet),
	})
	for _, file := range []node.File{
		secret(patchPath, withFileDigests(patchOf(i.cluster.Cluster).dropIn(n.Role), i.cluster.SystemOf(n.Host))),
		secret(proxyPath, linux.ProxyVariables(i.cluster, n, "CONTAINERD_")),
		{Path: flannelPath, Mode: 0o644, Unmarked: true, Text: i.flannelConfig()},
	} {
		if file.Text == node.Header || file.Text == "" {
			service.Obsolete = append(service.Obsolete, file.Path)
		} else {
			service.Files = append(service.Files, file)
		}
	}
	return service, err
}

func (i *installer) config(n model.Node) string {
	own := nodeConfig{Name: n.Name, Address: n.NodeIP(), ProxyArgs: []string{"proxy-mode=" + string(i.cluster.Network.ProxyMode)}}
	// Else every node answers ARP for load-balancer addresses.
	if i.cluster.Network.ProxyMode == spec.ProxyIPVS {
		own.ProxyArgs = append(own.ProxyArgs, "ipvs-strict-arp=true")
	}
	if i.settings.Server.Flannel != "none" {
		own.FlannelLink = n.Facts.LinkOf(n.Address).Name
	}
	if i.flannelConfig() != "" {
		own.FlannelConf = flannelPath
	}
	if !n.IsControlPlane() {
		own.Server = i.serverURL(i.cluster.ControlPlane.Endpoint.Host)
		return textOf(own)
	}
	own.KubeconfigMode = "0600"
	return textOf(own) + textOf(i.settings.Server) + i.settings.Shared
}

// flannelConfig is empty where k3s's own will do.
func (i *installer) flannelConfig() string {
	smallest, largest := i.cluster.MTUs()
	if given := i.settings.Flannel; given.Backend != spec.FlannelVXLAN || isUsualFlannel(given) && smallest == largest {
		return ""
	}
	return flannel.Config(i.cluster)
}

func isUsualFlannel(given spec.Flannel) bool {
	return given.Backend != spec.FlannelVXLAN || given.VNI == 1 && given.Port == 8472
}

func (i *installer) runtimeTools(n model.Node) node.Files {
	files := authoritiesOf(i.cluster.Cluster)
	// With its own flannel, k3s has its own plugins too.
	if i.settings.Server.Flannel == "none" {
		files = files.With(linux.Plugins(i.cluster, n, i.picker))
	}
	return files
}

func (i *installer) tools(n model.Node) node.Files {
	files := node.Programs(i.picker, spec.ComponentK3s, n.Facts.Platform(), imageFolder, "k3s-airgap-images.tar.zst")
	files[0].Mode = 0o644
	for _, name := range []string{"kubectl", "crictl"} {
		if !n.Adopted {
			files = append(files, node.File{Path: path.Join(linux.Bin, name), Mode: 0o755,
				Text: "#!/bin/sh\n" + node.Header + "exec " + program + " " + name + ` "$@"` + "\n"})
		}
	}
	return files.With(i.ownTools(n))
}

func (i *installer) ownTools(n model.Node) node.Files {
	if !n.IsControlPlane() {
		return nil
	}
	return etcd.Client(i.picker, n, Distribution{}.EtcdAccess("", n.Address))
}

// EtcdAccess implements distro.Distribution.
func (Distribution) EtcdAccess(string, netip.Addr) etcd.Access {
	const keys = serverFolder + "/tls/etcd"
	return etcd.Access{Endpoint: "https://127.0.0.1:2379", CA: keys + "/server-ca.crt", Certificate: keys + "/client.crt", Key: keys + "/client.key"}
}
