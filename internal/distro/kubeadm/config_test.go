package kubeadm

import (
	"flag"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/model/modeltest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// namesOnly is a source that knows only what images are called.
var namesOnly = &artifact.Source{Components: []artifact.Component{
	{Name: spec.ComponentKubernetes, Images: []artifact.Image{{Name: "kube-proxy", Reference: "images.example:5000/k8s/kube-proxy:v1.36.4"}}},
	{Name: spec.ComponentEtcd, Images: []artifact.Image{{Name: "etcd", Reference: "images.example:5000/etcd:3.6.8-0"}}},
	{Name: spec.ComponentCoreDNS, Images: []artifact.Image{{Name: "coredns", Reference: "images.example:5000/dns/coredns:v1.14.2"}}},
}}

func installerFor(t *testing.T, cluster *model.Cluster) *installer {
	t.Helper()
	made, err := Distribution{}.Installer(cluster, &artifact.Picker{Source: namesOnly}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return made.(*installer)
}

func configOf(t *testing.T, cluster *model.Cluster) string {
	t.Helper()
	check := func(text string, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	i := installerFor(t, cluster)
	worker := cluster.Nodes[3]
	return strings.Join([]string{check(i.initConfig(cluster.Nodes[0], timeouts{})), check(i.joinConfig(cluster.Nodes[1], timeouts{})),
		check(i.joinConfig(worker, timeouts{})), check(distro.NodeKubelet(cluster, worker))}, "---\n")
}

// Members keep the cluster's settings in their record, so a change to this text is a change to stored clusters.
func TestGoldenConfig(t *testing.T) {
	_, cluster := modeltest.New(t, `network: {proxyMode: ipvs}
kubernetes:
  patches:
    kubeadm: {apiServer: {extraArgs: [{name: event-ttl, value: "$(not run) 'kept'"}]}}
    kubelet: {maxPods: 77}
`)
	const path = "testdata/config.golden"
	got := configOf(t, cluster)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || got != string(want) {
		t.Errorf("%v; if this is meant, run with -update:\n%s", err, udiff.Unified("want", "got", string(want), got))
	}
}

func TestSettingsFollowFacts(t *testing.T) {
	for want, change := range map[string]func(*model.Node){
		"failCgroupV1: false":   func(n *model.Node) { n.Facts.CgroupV2 = false },
		"- SystemVerification":  func(n *model.Node) { n.Facts.CgroupV2 = false },
		"maxPerCore: 0":         func(n *model.Node) { n.Facts.SharedKernel = true },
		"failSwapOn: false":     func(n *model.Node) { n.Facts.SharedKernel = true },
		"nodefs.available: 2Gi": func(n *model.Node) { n.Facts.Disks[0].Bytes = 1 << 40 },
	} {
		_, cluster := modeltest.New(t, "")
		before := configOf(t, cluster)
		change(&cluster.Nodes[3])
		if strings.Contains(before, want) || !strings.Contains(configOf(t, cluster), want) {
			t.Errorf("%q must follow from its fact alone", want)
		}
	}
}

func TestAPatchsStyleIsNoChange(t *testing.T) {
	_, flow := modeltest.New(t, "kubernetes: {patches: {kubelet: {maxPods: 77, serializeImagePulls: false}}}")
	_, block := modeltest.New(t, "kubernetes:\n patches:\n  kubelet:\n   serializeImagePulls: false # faster\n   maxPods: 77\n")
	if diff := udiff.Unified("flow", "block", configOf(t, flow), configOf(t, block)); diff != "" {
		t.Error(diff)
	}
}

func TestLostAndFoundOnEtcdsDiskStopsNoInit(t *testing.T) {
	const moved = "kubernetes: {patches: {kubeadm: {etcd: {local: {dataDir: /mnt/etcd}}}}}"
	for _, c := range []struct{ file, bare, want string }{
		{"", "/var/lib/etcd", "DirAvailable--var-lib-etcd"}, {moved, "/mnt/etcd", "DirAvailable--mnt-etcd"}, {moved, "/var/lib/etcd", ""}, {"", "/srv", ""},
	} {
		_, cluster := modeltest.New(t, c.file)
		cluster.Nodes[0].Facts.BareDisks = []string{c.bare}
		if got := strings.Join(registration(cluster, cluster.Nodes[0]).IgnorePreflightErrors, " "); got != c.want {
			t.Errorf("%+v ignores %q", c, got)
		}
	}
}

func TestTheKubeletsDefaultsYieldToTheUsers(t *testing.T) {
	const reserved, shutdown, swapOff, name = "systemReserved:\n  memory: 384Mi", "shutdownGracePeriodCriticalPods: 10s", "swapoff --all",
		"--hostname-override=w1 "
	for patch, absent := range map[string]string{
		"{maxPods: 50}": "", "{kubeReserved: {cpu: 1}}": "", "{failSwapOn: true}": "", "{failSwapOn: false}": swapOff,
		"{kubeReserved: {memory: 1Gi}}": reserved, "{reservedMemory: [{numaNode: 0}]}": reserved,
		"{shutdownGracePeriod: 5s}": shutdown, "{shutdownGracePeriodByPodPriority: [{priority: 0}]}": shutdown,
		"{featureGates: {GracefulNodeShutdown: false}}": shutdown,
	} {
		_, cluster := modeltest.New(t, "kubernetes: {patches: {kubelet: "+patch+"}}")
		service, err := (&installer{cluster: cluster, picker: new(artifact.Picker)}).service(cluster.Nodes[3])
		var text string
		for _, file := range service.Files {
			text += file.Text
		}
		for _, part := range []string{reserved, shutdown, swapOff, name} {
			if err != nil || strings.Contains(text, part) == (part == absent) {
				t.Errorf("with %s, %q is wrong in (%v):\n%s", patch, part, err, text)
			}
		}
	}
}

func TestANewNodeKeepsAnAdoptedClustersKubeletSettings(t *testing.T) {
	_, cluster := modeltest.New(t, "")
	cluster.Inherited = Distribution{}.Outline(adoptedMark + "kind: ClusterConfiguration\n---\nkind: KubeletConfiguration\nkubeReserved: {memory: 1Gi}\n" +
		"shutdownGracePeriod: 0s\n---\nmode: ipvs\n").Inherited
	if text, err := distro.NodeKubelet(cluster, cluster.Nodes[3]); err != nil || strings.Contains(text, "Reserved") ||
		!strings.Contains(text, "shutdownGracePeriod: 30s") {
		t.Errorf("%v in:\n%s", err, text)
	}
}

func TestANodeRegistersEachFamily(t *testing.T) {
	_, cluster := modeltest.New(t, "")
	worker := &cluster.Nodes[3]
	worker.Address6 = netip.MustParseAddr("fd00:64::21")
	if want := "value: " + worker.Address.String() + ",fd00:64::21\n"; !strings.Contains(configOf(t, cluster), want) {
		t.Errorf("no %q in:\n%s", want, configOf(t, cluster))
	}
}
