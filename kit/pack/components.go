package main

import (
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// components lays each program out where upstream's image has it, and tags the image with the version it holds.
func (k kit) components() []artifact.Component {
	base := k.debianBase()
	network := k.debianNetworkTools()
	tagged := func(repository, part string) string { return repository + ":v" + k.version(part).String() }
	entry := func(command ...string) oci.ImageConfig { return oci.ImageConfig{Entrypoint: command} }
	// on is an image that runs one staged program from path, over the layers below.
	on := func(name, reference, part, program, path string, below ...layer) artifact.Image {
		return k.image(name, reference, entry(path), append(below, k.single(path, k.read(part, program)))...)
	}
	kubernetes := func(part string) artifact.Component {
		image := func(name string, below ...layer) artifact.Image {
			return on(name, tagged("registry.k8s.io/"+name, part), part, name, "/usr/local/bin/"+name, below...)
		}
		return artifact.Component{Name: spec.ComponentKubernetes, Version: k.version(part), Files: k.programs(part, "kubeadm", "kubelet", "kubectl"),
			Images: []artifact.Image{
				image("kube-apiserver", base), image("kube-controller-manager", base), image("kube-scheduler", base), image("kube-proxy", base, network),
			}}
	}
	built := func(name spec.Component, files []artifact.File, images ...artifact.Image) artifact.Component {
		return artifact.Component{Name: name, Version: k.version(string(name)), Files: files, Images: images}
	}
	packaged := func(name spec.Component, debianName, repository string, config oci.ImageConfig, layers ...layer) artifact.Component {
		version := k.debianVersion(debianName)
		return artifact.Component{Name: name, Version: version,
			Images: []artifact.Image{k.image(string(name), repository+":"+version.String(), config, layers...)}}
	}
	return []artifact.Component{
		kubernetes("kubernetes"), kubernetes("earlier"),
		built(spec.ComponentContainerd, k.programs("containerd", "containerd", "containerd-shim-runc-v2", "ctr")),
		built(spec.ComponentRunc, k.programs("runc", "runc")),
		built(spec.ComponentCNIPlugins, k.programs("cni-plugins", "bridge", "host-local", "loopback", "portmap")),
		built(spec.ComponentCrictl, k.programs("crictl", "crictl")),
		built(spec.ComponentEtcd, k.programs("etcd", "etcdctl", "etcdutl"),
			on("etcd", "registry.k8s.io/etcd:"+k.version("etcd").String(), "etcd", "server", "/usr/local/bin/etcd", base,
				k.single("/usr/local/bin/etcdctl", k.read("etcd", "etcdctl")))),
		built(spec.ComponentCoreDNS, nil, on("coredns", tagged("registry.k8s.io/coredns/coredns", "coredns"), "coredns", "coredns", "/coredns", base)),
		built(spec.ComponentFlannel, k.manifests("flannel"),
			on("flannel", tagged("ghcr.io/flannel-io/flannel", "flannel"), "flannel", "flannel", "/opt/bin/flanneld", base, network),
			on("flannel-cni-plugin", tagged("slipway.invalid/kit/flannel-cni-plugin", "flannel-cni"), "flannel-cni", "flannel", "/flannel", base)),
		built(spec.ComponentKubeRouter, nil,
			on("kube-router", tagged("docker.io/cloudnativelabs/kube-router", "kube-router"), "kube-router", "kube-router",
				"/usr/local/bin/kube-router", base, network)),
		built(spec.ComponentMetalLB, k.manifests("metallb"),
			on("controller", tagged("quay.io/metallb/controller", "metallb"), "metallb", "controller", "/controller", base),
			on("speaker", tagged("quay.io/metallb/speaker", "metallb"), "metallb", "speaker", "/speaker", base)),
		built(spec.ComponentTraefik, nil, on("traefik", tagged("docker.io/library/traefik", "traefik"), "traefik", "traefik", "/usr/local/bin/traefik", base)),
		built(spec.ComponentGatewayAPI, k.manifests("gateway-api")),
		built(spec.ComponentMetricsServer, k.manifests("metrics-server"),
			on("metrics-server", tagged("registry.k8s.io/metrics-server/metrics-server", "metrics-server"), "metrics-server", "metrics-server",
				"/metrics-server", base)),
		built(spec.ComponentLocalPath, k.manifests("local-path"),
			on("local-path", tagged("docker.io/rancher/local-path-provisioner", "local-path"), "local-path", "local-path-provisioner",
				"/usr/local/bin/local-path-provisioner", base)),
		built(spec.ComponentPause, nil, on("pause", "registry.k8s.io/pause:"+k.version("pause").String(), "pause", "pause", "/pause")),
		// As in upstream's image, wget leaves TLS to OpenSSL. Its own needs SHA-1, which servers built with Go 1.25 refuse.
		packaged(spec.ComponentKeepalived, "keepalived", "slipway.invalid/kit/keepalived", entry("/usr/sbin/keepalived"), base,
			k.debianLayer("usr/sbin/keepalived", "usr/bin/openssl")),
		packaged(spec.ComponentBusybox, "busybox", "docker.io/library/busybox", oci.ImageConfig{Cmd: []string{"sh"}}, base),
	}
}
