package main

import (
	"log"
	"slices"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// components lays each program out where upstream's image has it, and tags the image with the version it holds.
func (k kit) components() []artifact.Component {
	base, network := k.debianBase(), k.debianNetworkTools()
	kubernetes := func(part string) artifact.Component {
		return k.kubernetes(part, base, network, "kube-apiserver", "kube-controller-manager", "kube-scheduler")
	}
	return append(k.nodeComponents(base, network), kubernetes("kubernetes"), kubernetes("earlier"),
		k.built(spec.ComponentEtcd, k.programs("etcd", "etcdctl", "etcdutl"),
			k.running("etcd", "registry.k8s.io/etcd:"+k.version("etcd").String(), "etcd", "server", "/usr/local/bin/etcd", base,
				k.single("/usr/local/bin/etcdctl", k.read("etcd", "etcdctl")))),
		k.built(spec.ComponentMetalLB, k.manifests("metallb"),
			k.running("controller", k.tagged("quay.io/metallb/controller", "metallb"), "metallb", "controller", "/controller", base),
			k.running("speaker", k.tagged("quay.io/metallb/speaker", "metallb"), "metallb", "speaker", "/speaker", base)),
		k.built(spec.ComponentTraefik, nil,
			k.running("traefik", k.tagged("docker.io/library/traefik", "traefik"), "traefik", "traefik", "/usr/local/bin/traefik", base)),
		k.built(spec.ComponentGatewayAPI, k.manifests("gateway-api")),
		k.built(spec.ComponentMetricsServer, k.manifests("metrics-server"),
			k.running("metrics-server", k.tagged("registry.k8s.io/metrics-server/metrics-server", "metrics-server"), "metrics-server", "metrics-server",
				"/metrics-server", base)),
		k.built(spec.ComponentLocalPath, k.manifests("local-path"),
			k.running("local-path", k.tagged("docker.io/rancher/local-path-provisioner", "local-path"), "local-path", "local-path-provisioner",
				"/usr/local/bin/local-path-provisioner", base)),
		// As in upstream's image, wget leaves TLS to OpenSSL. Its own needs SHA-1, which servers built with Go 1.25 refuse.
		k.packaged(spec.ComponentKeepalived, "slipway.invalid/kit/keepalived", oci.ImageConfig{Entrypoint: []string{"/usr/sbin/keepalived"}}, base,
			k.debianLayer("usr/sbin/keepalived", "usr/bin/openssl")),
	)
}

// nodeComponents are what any node runs beside Kubernetes.
func (k kit) nodeComponents(base, network layer) []artifact.Component {
	return []artifact.Component{
		k.built(spec.ComponentContainerd, k.programs("containerd", "containerd", "containerd-shim-runc-v2", "ctr")),
		k.built(spec.ComponentRunc, k.programs("runc", "runc")),
		k.built(spec.ComponentCNIPlugins, k.programs("cni-plugins", "bridge", "host-local", "loopback", "portmap")),
		k.built(spec.ComponentCrictl, k.programs("crictl", "crictl")),
		k.built(spec.ComponentCoreDNS, nil,
			k.running("coredns", k.tagged("registry.k8s.io/coredns/coredns", "coredns"), "coredns", "coredns", "/coredns", base)),
		k.built(spec.ComponentFlannel, k.manifests("flannel"),
			k.running("flannel", k.tagged("ghcr.io/flannel-io/flannel", "flannel"), "flannel", "flannel", "/opt/bin/flanneld", base, network),
			k.running("flannel-cni-plugin", k.tagged("slipway.invalid/kit/flannel-cni-plugin", "flannel-cni"), "flannel-cni", "flannel", "/flannel", base)),
		k.built(spec.ComponentKubeRouter, nil,
			k.running("kube-router", k.tagged("docker.io/cloudnativelabs/kube-router", "kube-router"), "kube-router", "kube-router",
				"/usr/local/bin/kube-router", base, network)),
		k.built(spec.ComponentPause, nil, k.running("pause", "registry.k8s.io/pause:"+k.version("pause").String(), "pause", "pause", "/pause")),
		k.packaged(spec.ComponentBusybox, "docker.io/library/busybox", oci.ImageConfig{Cmd: []string{"sh"}}, base),
	}
}

// addWorkerTo gives the components of another platform's kit what a worker of this one runs.
func (k kit) addWorkerTo(components []artifact.Component) {
	base, network := k.debianBase(), k.debianNetworkTools()
	for _, own := range append(k.nodeComponents(base, network), k.kubernetes("kubernetes", base, network)) {
		i := slices.IndexFunc(components, func(c artifact.Component) bool { return c.Name == own.Name && c.Version == own.Version })
		if i < 0 {
			log.Fatalf("pack: only %s has %s %s", k.platform, own.Name, own.Version)
		}
		programs := slices.DeleteFunc(own.Files, func(f artifact.File) bool { return f.Platform == "" })
		components[i].Files, components[i].Images = append(components[i].Files, programs...), append(components[i].Images, own.Images...)
	}
}

func (k kit) kubernetes(part string, base, network layer, controlPlane ...string) artifact.Component {
	image := func(name string, below ...layer) artifact.Image {
		return k.running(name, k.tagged("registry.k8s.io/"+name, part), part, name, "/usr/local/bin/"+name, below...)
	}
	var images []artifact.Image
	for _, name := range controlPlane {
		images = append(images, image(name, base))
	}
	return artifact.Component{Name: spec.ComponentKubernetes, Version: k.version(part), Files: k.programs(part, "kubeadm", "kubelet", "kubectl"),
		Images: append(images, image("kube-proxy", base, network))}
}

func (k kit) tagged(repository, part string) string {
	return repository + ":v" + k.version(part).String()
}

// running is an image that runs one staged program from path, over the layers below.
func (k kit) running(name, reference, part, program, path string, below ...layer) artifact.Image {
	return k.image(name, reference, oci.ImageConfig{Entrypoint: []string{path}}, append(below, k.single(path, k.read(part, program)))...)
}

func (k kit) built(name spec.Component, files []artifact.File, images ...artifact.Image) artifact.Component {
	return artifact.Component{Name: name, Version: k.version(string(name)), Files: files, Images: images}
}

// packaged is a component that Debian has under the same name.
func (k kit) packaged(name spec.Component, repository string, config oci.ImageConfig, layers ...layer) artifact.Component {
	version := k.debianVersion(string(name))
	return artifact.Component{Name: name, Version: version,
		Images: []artifact.Image{k.image(string(name), repository+":"+version.String(), config, layers...)}}
}
