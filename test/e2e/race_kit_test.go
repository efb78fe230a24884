//go:build e2e && linux

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// labKubelet is what any kubelet needs on the lab's hosts, which share a kernel and a large disk.
const labKubelet = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
failSwapOn: false
imageGCHighThresholdPercent: 95
imageGCLowThresholdPercent: 90
evictionHard: {memory.available: 100Mi, nodefs.available: 2Gi, imagefs.available: 3Gi}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 0}
`

// writeBaseline lays out what baseline.sh needs, before its clock starts. Units and settings are those that Slipway renders.
func (s site) writeBaseline() {
	kit, err := artifact.OpenBundle(bundle)
	s.check(err)
	defer kit.Close()
	picker := &artifact.Picker{Source: &kit.Source}
	s.writeProgram("baseline.sh", []byte(s.tool(".", "cat", "testdata/baseline.sh")))
	s.expect(0, s.run("render", "--bundle", bundle, "rendered"), nil)

	for _, component := range []spec.Component{
		spec.ComponentKubernetes, spec.ComponentContainerd, spec.ComponentRunc, spec.ComponentCrictl, spec.ComponentCNIPlugins,
	} {
		folder := "root/usr/local/bin/"
		if component == spec.ComponentCNIPlugins {
			folder = "root/opt/cni/bin/"
		}
		s.check(os.MkdirAll(filepath.Join(s.folder, folder), 0o755))
		for _, file := range picker.Files(component, platform) {
			s.writeProgram(folder+file.Name, s.blob(&kit.Source, file.Blob))
		}
	}
	plain := strings.NewReplacer("restrict_oom_score_adj = false", "restrict_oom_score_adj = true", "ExecStartPre=-swapoff --all\n", "",
		"--config-dir=/etc/kubernetes/kubelet.conf.d", "", "--hostname-override=w1", "")
	for _, path := range []string{
		"/etc/systemd/system/containerd.service", "/etc/systemd/system/kubelet.service", "/etc/containerd/config.toml", "/etc/crictl.yaml",
	} {
		s.write("root"+path, plain.Replace(s.read("rendered/hosts/w1"+path)))
	}
	s.tool(s.folder, "sh", "-ec", `tar -C root -cf programs.tar etc opt usr; for host in cp1 cp2 cp3; `+
		`do tar -C rendered/hosts/$host -cf $host-vip.tar etc/kubernetes/keepalived etc/kubernetes/manifests; done`)

	everyNode := []string{"kube-proxy", "coredns", "pause", "flannel", "flannel-cni-plugin", "speaker"}
	for role, names := range map[string][]string{
		"plane": {"kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd", "keepalived"}, "worker": {"controller", "traefik", "busybox"},
	} {
		var images []artifact.Image
		for _, component := range kit.Components {
			if component.Version == picker.Component(component.Name).Version {
				images = append(images, component.Images...)
			}
		}
		var archive bytes.Buffer
		s.check(artifact.WriteImages(&archive, &kit.Source,
			slices.DeleteFunc(images, func(i artifact.Image) bool { return !slices.Contains(slices.Concat(everyNode, names), i.Name) })))
		s.write(role+"-images.tar", archive.String())
	}

	settings := strings.Split(s.read("rendered/hosts/cp1/run/slipway/kubeadm.yaml"), "---\n")[1]
	s.write("kubeadm.yaml", regexp.MustCompile(`(?m)^ *- name: encryption-provider-config\n.*\n`).ReplaceAllString(settings, "")+"---\n"+labKubelet)
	withImages := func(component spec.Component, name string) string {
		text := string(picker.Text(component, name))
		for _, image := range picker.Component(component).Images {
			text = regexp.MustCompile(`image: \S*/`+image.Name+`:\S+`).ReplaceAllString(text, "image: "+image.Reference)
		}
		return text
	}
	// Else flannel may take the VIP for the node's address.
	s.write("flannel.yaml", strings.NewReplacer("- --ip-masq\n", "- --ip-masq\n        - --iface=$(NODE_ADDRESS)\n",
		"        env:\n", "        env:\n        - {name: NODE_ADDRESS, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}\n").
		Replace(withImages(spec.ComponentFlannel, "kube-flannel.yml")))
	s.write("metallb.yaml", withImages(spec.ComponentMetalLB, "metallb-native.yaml"))
	s.write("pools.yaml", s.read("rendered/addons/metallb.yaml"))
	s.write("traefik.yaml", s.read("rendered/addons/traefik.yaml"))
	s.write("apps.yaml", fmt.Sprint(s.read("apps/ingress.yaml"), "---\n", s.read("apps/app1.yaml"), "---\n", s.read("apps/app2.yaml")))
	s.check(picker.Err())
}
