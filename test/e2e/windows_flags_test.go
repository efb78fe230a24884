//go:build e2e && linux

package e2e

import (
	"cmp"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/catalog"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// TestWindowsFlags looks for each flag that a Windows program gets in its source, for every release of the catalogue. It needs no lab.
func TestWindowsFlags(t *testing.T) {
	long(t)
	s := newSite(t, "name: flags\naddons: [metrics-server]\n"+
		"hosts: [{name: a, address: 192.0.2.5, role: control-plane}, {name: b, address: 192.0.2.6, role: worker, os: windows}]\n")
	s.expect(0, s.run("render", "flannel"), nil)
	s.edit("cluster.yaml", "hosts:", "network: {cni: calico}\nhosts:")
	s.expect(0, s.run("render", "calico"), nil)
	service := func(name string) string {
		return s.tool(s.folder, "sh", "-c", "cat */hosts/b/etc/slipway/services/"+name+".conf")
	}
	scripts := func(pattern string) string {
		return s.tool("../../internal", "grep", "-rhE", "--include=*.ps1", pattern)
	}
	defines := func(module string, version spec.Version, given string, folders ...string) {
		t.Helper()
		// The module proxy has the kit's patch release of these.
		patch := cmp.Or(map[string]string{"1.34.13": "1.34.3", "1.37.4": "1.37.2"}[version.String()], version.String())
		source := decode[struct{ Dir string }](s, s.tool(os.TempDir(), "go", "mod", "download", "-json", module+"@v"+patch)).Dir
		code := s.tool(source, append([]string{"grep", "-rhE", "--include=*.go", "--exclude=*_test.go", "--exclude=*_linux.go",
			`Var[P(]|Name: +"|Flag\w* += "`}, folders...)...)
		flags := regexp.MustCompile(`--([a-z-]+)`).FindAllStringSubmatch(given, -1)
		for _, flag := range flags {
			if !strings.Contains(code, `"`+flag[1]+`"`) {
				t.Errorf("%s %s has no %s in %s", module, patch, flag[0], folders)
			}
		}
		if len(flags) == 0 {
			t.Errorf("no flag was found for %s", folders)
		}
	}
	for _, release := range catalog.Get().Releases {
		defines("k8s.io/kubernetes", release.Kubernetes, service("kubelet"), "cmd/kubelet")
		defines("k8s.io/kubernetes", release.Kubernetes, service("kube-proxy")+scripts("source-vip"), "cmd/kube-proxy")
	}
	newest, _ := catalog.ReleaseOf(catalog.Get().Default)
	const containerd = "github.com/containerd/containerd/v2"
	defines(containerd, newest.Versions[spec.ComponentContainerd], service("containerd"), "cmd/containerd")
	defines(containerd, newest.Versions[spec.ComponentContainerd], scripts(`[ /$]ctr\b`), "cmd/ctr")
	defines("sigs.k8s.io/cri-tools", newest.Versions[spec.ComponentCrictl], scripts("crictl"), "cmd/crictl")
	defines("github.com/flannel-io/flannel", newest.Versions[spec.ComponentFlannel], service("flanneld"), "main.go")
}
