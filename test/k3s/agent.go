//go:build e2e && linux

package main

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const agent = data + "/agent"

const runtimeConfig = `version = 3
root = "` + agent + `/containerd"
state = "/run/k3s/containerd"
grpc.address = "` + socket + `"
[plugins.'io.containerd.cri.v1.images'.pinned_images]
sandbox = %q
[plugins.'io.containerd.cri.v1.runtime']
restrict_oom_score_adj = true
containerd.runtimes.runc.options.SystemdCgroup = true
cni = {bin_dirs = [%q], conf_dir = %q}
`

const kubeletDefaults = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
failSwapOn: false
clusterDomain: cluster.local
clusterDNS: [%s]
containerRuntimeEndpoint: unix://` + socket + `
staticPodPath: ` + agent + `/pod-manifests
evictionHard: {imagefs.available: 5%%, nodefs.available: 5%%}
tlsCertFile: ` + agent + `/serving-kubelet.crt
tlsPrivateKeyFile: ` + agent + `/serving-kubelet.key
authentication: {anonymous: {enabled: false}, x509: {clientCAFile: ` + agent + `/client-ca.crt}}
`

const flannelPlugins = `{"name": "cbr0", "cniVersion": "0.3.1", "plugins": [` +
	`{"type": "flannel", "delegate": {"hairpinMode": true, "isDefaultGateway": true}}, {"type": "portmap", "capabilities": {"portMappings": true}}]}`

func runAgent(c config) {
	server, token, name := c.get("server"), c.get("token"), c.get("node-name")
	if c.role == "server" {
		server, token = ownURL(c), read(data+"/server/agent-token")
	} else if server == "" || token == "" {
		refuse("an agent needs a server and a token")
	}
	if !exists("/etc/rancher/node/password") {
		write("/etc/rancher/node/password", rand.Text())
	}
	got := ask(c, server, token, request{NodePassword: read("/etc/rancher/node/password")})
	write(agent+"/server-ca.crt", got.ServerCA)
	write(agent+"/client-ca.crt", got.ClientCA)
	got.Kubelet.save(agent + "/client-kubelet")
	got.Serving.save(agent + "/serving-kubelet")
	// k3s sets these itself: pkg/agent/syssetup.
	for _, name := range []string{"ipv4/conf/all/forwarding", "bridge/bridge-nf-call-iptables"} {
		must(os.WriteFile("/proc/sys/net/"+name, []byte("1"), 0o644))
	}
	startRuntime(got.Flannel != "none")

	write(agent+"/etc/kubelet.conf.d/00-k3s-defaults.conf", fmt.Sprintf(kubeletDefaults, got.DNS))
	must(os.MkdirAll(agent+"/pod-manifests", 0o750))
	flags := append(c.passed("kubelet-arg"), "--config-dir="+agent+"/etc/kubelet.conf.d", "--hostname-override="+name, "--node-ip="+c.get("node-ip"),
		"--read-only-port=0", "--version="+version)
	if taints := c.get("node-taint"); taints != "" {
		flags = append(flags, "--register-with-taints="+taints)
	}
	keep(append([]string{"kubelet", kubeconfig(agent+"/kubelet.kubeconfig", server, got.ServerCA, got.Kubelet)}, flags...)...)
	login := kubeconfig(agent+"/k3scontroller.kubeconfig", server, got.ServerCA, got.Controller)
	args, err := json.Marshal(c.annotation())
	must(err)
	succeed("", "kubectl", login, "annotate", "--overwrite", "node", name, "k3s.io/node-args="+string(args))
	if c.role == "server" {
		succeed("", "kubectl", login, "label", "node", name, "node-role.kubernetes.io/control-plane=true", "node-role.kubernetes.io/etcd=true")
	}
	keep(append([]string{"kube-proxy", kubeconfig(agent+"/kubeproxy.kubeconfig", server, got.ServerCA, got.Proxy), "--hostname-override=" + name,
		"--cluster-cidr=" + got.PodCIDR,
		"--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0s", "--conntrack-tcp-timeout-close-wait=0s"}, c.passed("kube-proxy-arg")...)...)
	notifyReady()
	if got.Flannel != "none" {
		succeed("", "kubectl", login, "wait", "--for=jsonpath={.spec.podCIDR}", "node", name)
		write(agent+"/etc/flannel/net-conf.json", fmt.Sprintf(`{"Network": %q, "Backend": {"Type": %q}}`, got.PodCIDR, got.Flannel))
		must(os.Setenv("NODE_NAME", name))
		keep("flanneld", "--kube-subnet-mgr", "--ip-masq", "--kubeconfig-file="+agent+"/k3scontroller.kubeconfig",
			"--iface="+cmp.Or(c.get("flannel-iface"), c.get("node-ip")),
			"--net-config-path="+cmp.Or(c.get("flannel-conf"), agent+"/etc/flannel/net-conf.json"))
		succeed("", "test", "-e", "/run/flannel/subnet.env")
		write(agent+"/etc/cni/net.d/10-flannel.conflist", flannelPlugins)
	}
	for range time.Tick(time.Second) {
		loadImages()
	}
}

func startRuntime(ownNetwork bool) {
	plugins, networks := "/opt/cni/bin", "/etc/cni/net.d"
	if ownNetwork {
		plugins, networks = bin, agent+"/etc/cni/net.d"
	}
	write(agent+"/etc/containerd/config.toml", fmt.Sprintf(runtimeConfig, read(bin+"/PAUSE"), plugins, networks))
	keep("containerd", "--config="+agent+"/etc/containerd/config.toml")
	succeed("", "ctr", "--address="+socket, "version")
	loadImages()
}

// loadImages notes what it has loaded in containerd's folder, so that both go together.
func loadImages() {
	archives, _ := filepath.Glob(agent + "/images/*.tar") // the pattern is well formed
	for _, archive := range append(archives, bin+"/images.tar") {
		if mark := agent + "/containerd/loaded-" + filepath.Base(archive); !exists(mark) {
			succeed("", "ctr", "--address="+socket, "--namespace=k8s.io", "images", "import", "--local", archive)
			write(mark, "")
		}
	}
}
