package k3s

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func TestMembershipOf(t *testing.T) {
	const ca = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
	const record = "{apiVersion: slipway/v1, distribution: k3s, cluster: home, node: cp1, address: 10.0.0.11, role: control-plane}"
	adopted := strings.Replace(record, "{", "{adopted: true, ", 1)
	for name, c := range map[string]struct {
		files host.Texts
		want  distro.State
	}{
		"nothing":                {nil, distro.Blank},
		"joined":                 {host.Texts{distro.RecordPath: record, serverCA: ca, kubeletKubeconfig: "", etcdData: ""}, distro.Member},
		"its data is lost":       {host.Texts{distro.RecordPath: record, serverCA: ca, kubeletKubeconfig: ""}, distro.Unfinished},
		"etcd has removed it":    {host.Texts{distro.RecordPath: record, serverCA: ca, kubeletKubeconfig: "", etcdData: "", tombstone: ""}, distro.Unfinished},
		"adopted, in SQLite":     {host.Texts{distro.RecordPath: adopted, serverCA: ca, kubeletKubeconfig: ""}, distro.Member},
		"adopted and removed":    {host.Texts{distro.RecordPath: adopted, serverCA: ca, kubeletKubeconfig: "", etcdData: "", tombstone: ""}, distro.Unfinished},
		"the script's agent":     {host.Texts{agentCA: ca, kubeletKubeconfig: ""}, distro.Foreign},
		"a kubeadm, interrupted": {host.Texts{distro.UnfinishedPath: strings.Replace(record, "distribution: k3s, ", "", 1)}, distro.Foreign},
	} {
		if held, err := membershipOf(c.files, ""); held.State != c.want || err != nil {
			t.Errorf("%s: got state %d, want %d: %v", name, held.State, c.want, err)
		}
	}
	held, _ := membershipOf(host.Texts{adminKubeconfig: "- cluster:\n    server: https://127.0.0.1:7443\n"},
		"k3s version v1.37.2+k3s1 (0123abcd)\ngo version go1.26.8\n")
	if got := fmt.Sprint(held.Version, " ", held.APIPort); got != "1.37.2+k3s1 7443" {
		t.Error(got)
	}
}

func TestPatchAddsToListsAndSparesAgents(t *testing.T) {
	file := &spec.Cluster{Network: spec.Network{CNI: spec.CNIFlannel}}
	file.Kubernetes.Patches.K3s = "Disable: local-storage,runtimes\nkubelet-arg: [max-pods=77]\ntls-san+: [a]\n"
	for role, want := range map[spec.Role]string{
		spec.RoleControlPlane: "disable+: local-storage,runtimes\nkubelet-arg:\n- max-pods=77\ntls-san+:\n- a\n",
		spec.RoleWorker:       "kubelet-arg:\n- max-pods=77\n",
	} {
		if got := patchOf(file).dropIn(role); got != want {
			t.Errorf("a %s gets:\n%s", role, got)
		}
	}
	if got := fmt.Sprint(Distribution{}.Packaged(file)); got != "[flannel network-policies metrics-server]" {
		t.Error(got)
	}
}

func TestSettingsOfAnotherK3s(t *testing.T) {
	got := flagsIn(strings.Fields("server --cluster-init --disable traefik,servicelb --cluster-cidr 10.50.0.0/16 --secrets-encryption true --token ******** " +
		"--cluster-domain corp --kube-proxy-arg --proxy-mode ipvs --disable-helm-controller")).settings()
	outline := Distribution{}.Outline(got.String())
	if text := fmt.Sprint(outline.PodCIDR, " ", outline.ServiceCIDR, " ", outline.ProxyMode, " ", len(outline.Runs),
		got.Server.EncryptSecrets); text != "10.50.0.0/16 10.43.0.0/16 ipvs 4 true" {
		t.Error(text)
	}
	if got.Shared != "cluster-domain: \"corp\"\ndisable-helm-controller: \"true\"\n" {
		t.Error(got.Shared)
	}
}

func TestAMirrorsPathMeansWhatItDoesToContainerd(t *testing.T) {
	for given, want := range map[string]string{
		"https://m.example:5000": "https://m.example:5000", "http://m.example/": "http://m.example/", "https://m.example/v2/": "https://m.example/v2",
		"https://m.example/repository/hub/": "https://m.example/repository/hub/v2", "https://m.example/hub/v2": "https://m.example/hub/v2",
		"https://m.example/v2/hub": "https://m.example/v2/hub",
	} {
		text := registriesOf(&spec.Cluster{Registries: []spec.Registry{{Name: "docker.io", Mirrors: []string{given}}}})
		if !strings.Contains(text, "- "+want+"\n") {
			t.Errorf("%s gave:\n%s", given, text)
		}
	}
}

func TestAFileThatThePatchNamesRestartsK3s(t *testing.T) {
	const dropIn = "kube-apiserver-arg:\n- audit-policy-file=/etc/audit.yaml\n"
	for path, restarts := range map[string]bool{"/etc/audit.yaml": true, "/etc/rancher/k3s/config.yaml.d/50-mine.yaml": true, "/etc/audit": false} {
		before := withFileDigests(dropIn, spec.System{Files: []spec.HostFile{{Path: path, Content: "a"}}})
		if after := withFileDigests(dropIn, spec.System{Files: []spec.HostFile{{Path: path, Content: "b"}}}); (after != before) != restarts {
			t.Errorf("%s gave:\n%s", path, after)
		}
	}
}
