//go:build e2e && linux

package e2e

import (
	"fmt"
	"log/slog"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// These run the kit's programs on loopback, and need no lab.

func (s site) fromKit(work func(*artifact.Picker)) {
	kit, err := artifact.OpenBundle(bundle)
	s.check(err)
	defer kit.Close()
	work(&artifact.Picker{Source: &kit.Source})
}

func (s site) startAPI() *kube.Client {
	s.fromKit(func(kit *artifact.Picker) {
		for _, image := range []artifact.ImageName{artifact.Only(spec.ComponentEtcd), {Component: spec.ComponentKubernetes, Name: "kube-apiserver"}} {
			s.writeProgram(image.Name, s.programIn(kit.Source, kit.Images(platform, image)[0], image.Name))
		}
	})
	server := &envtest.Environment{BinaryAssetsDirectory: s.folder, ControlPlaneStartTimeout: 3 * time.Minute, UseExistingCluster: new(false)}
	server.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "192.0.2.1").Set("endpoint-reconciler-type", "none")
	kube.LogTo(slog.New(slog.DiscardHandler))
	_, err := server.Start()
	s.Cleanup(func() { _ = server.Stop() }) // it then kills them
	s.check(err)
	s.write("admin", string(server.KubeConfig))
	api, err := kube.FromFile(filepath.Join(s.folder, "admin"))
	s.check(err)
	return api
}

func TestSecretsFollowTheirManifests(t *testing.T) {
	s := newSite(t, "")
	api := s.startAPI()
	secret := func(name, content string) *unstructured.Unstructured {
		objects, problems := manifest.Decode(name,
			fmt.Appendf(nil, "{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: default}, %s}", name, content))
		s.equal(fmt.Sprint(problems), "[]")
		return objects[0].Unstructured
	}
	// asWritten is how the first release applied a Secret, and how kubectl does.
	asWritten := func(s site, manager string, item *unstructured.Unstructured) {
		s.check(api.Apply(s.Context(), client.ApplyConfigurationFromUnstructured(item), client.FieldOwner(manager), client.ForceOwnership))
	}
	planned := func(s site, task kube.Objects) (diff string) {
		changes, err := task.Pending(s.Context(), api.Reader)
		s.check(err)
		for _, change := range changes {
			diff += change.Diff
		}
		return diff
	}
	applies := func(s site, item *unstructured.Unstructured, diff, data string) {
		s.Helper()
		task := kube.Objects{Items: []*unstructured.Unstructured{item}, Private: true}
		s.equal(planned(s, task), diff)
		s.check(task.Apply(s.Context(), api))
		var live corev1.Secret
		s.check(api.Get(s.Context(), client.ObjectKeyFromObject(item), &live))
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(live.Data)) {
			pairs = append(pairs, key+"="+string(live.Data[key]))
		}
		s.equal(strings.Join(pairs, " "), data)
		s.equal(planned(s, task), "")
	}
	const both, one, removal = "stringData: {a: one, b: two}", "stringData: {a: one}", "-data.b: (not shown)\n"
	s.step("a key leaves stringData", func(s site) {
		applies(s, secret("new", "data: {a: eA==, c: eA==}, stringData: {a: one, b: two, d: null}"), "", "a=one b=two c=x d=")
		applies(s, secret("new", one), removal+"-data.c: (not shown)\n-data.d: (not shown)\n", "a=one")
	})
	s.step("of a Secret that the first release applied", func(s site) {
		for _, name := range []string{"at-once", "later", "emptied"} {
			asWritten(s, "slipway-manifests", secret(name, both))
		}
		applies(s, secret("at-once", one), removal, "a=one")
		applies(s, secret("later", both), "", "a=one b=two")
		applies(s, secret("later", one), removal, "a=one")
		applies(s, secret("emptied", "type: Opaque"), "-data.a: (not shown)\n"+removal, "")
	})
	s.step("the keys of others stay", func(s site) {
		asWritten(s, "slipway-manifests", secret("shared", "stringData: {a: one, b: two, c: three, d: four}"))
		asWritten(s, "operator", secret("shared", "data: {c: eA==}, stringData: {d: four, e: five}"))
		applies(s, secret("shared", one), removal, "a=one c=x d=four e=five")
	})
	s.step("a key that is on nobody's record stays", func(s site) {
		asWritten(s, "slipway-manifests", secret("orphan", both))
		asWritten(s, "slipway-manifests", secret("orphan", one))
		applies(s, secret("orphan", one), "", "a=one b=two")
	})
	s.step("a refusal does not repeat a short secret", func(s site) {
		api.Secrets = new(redact.Set)
		api.Secrets.Add("k9?x")
		err := kube.Objects{Items: []*unstructured.Unstructured{secret("refused", `stringData: {"k9?x": a}`)}, Private: true}.Apply(s.Context(), api)
		s.contains(fmt.Sprint(err), "Secret default/refused", "data[[redacted]]: Invalid value")
		s.equal(fmt.Sprint(strings.Contains(fmt.Sprint(err), "k9?x")), "false")
	})
}

// everyKubeadmField has all that the kit's kubeadm knows, but for what the file sets and etcd.external.
const everyKubeadmField = `{imageRepository: example.test/k8s, certificatesDir: /etc/pki, encryptionAlgorithm: ECDSA-P384, certificateValidityPeriod: 100h,
  caCertificateValidityPeriod: 1000h, featureGates: {RootlessControlPlane: false}, networking: {dnsDomain: a.test}, proxy: {disabled: false},
  dns: {imageRepository: example.test/dns, imageTag: v1.12.1, disabled: false},
  etcd: {local: {imageRepository: example.test/etcd, imageTag: v3.6.1, dataDir: /srv/etcd, serverCertSANs: [a.test], peerCertSANs: [a.test],
    extraArgs: &args [{name: v, value: "2"}], extraEnvs: &envs [{name: A, value: b}]}},
  apiServer: {certSANs: [a.test], extraArgs: *args, extraEnvs: *envs,
    extraVolumes: &volumes [{name: a, hostPath: /a, mountPath: /a, readOnly: true, pathType: File}]},
  controllerManager: {extraArgs: *args, extraEnvs: *envs, extraVolumes: *volumes}, scheduler: {extraArgs: *args, extraEnvs: *envs, extraVolumes: *volumes}}`

func TestPatchesAreJudgedAsKubeadmDoes(t *testing.T) {
	s := newSite(t, "")
	var version spec.Version
	s.fromKit(func(kit *artifact.Picker) {
		s.writeProgram("kubeadm", s.blob(kit.Source, kit.File(spec.ComponentKubernetes, "kubeadm", platform).Blob))
		version = kit.Component(spec.ComponentKubernetes).Version
	})
	const external = "{etcd: {external: {endpoints: ['https://192.0.2.9:2379'], caFile: /a, certFile: /b, keyFile: /c"
	for patch, sound := range map[string]bool{
		everyKubeadmField: true, external + "}}}": true,
		external + ", httpEndpoints: ['https://192.0.2.9:2381']}}}": version.AtLeast(1, 35),
		"{apiServer: {extraArg: []}}":                               false,
		"{apiserver: {}}":                                           false,
		"{apiServer: {timeoutForControlPlane: 4m}}":                 false,
		"{apiServer: {extraArgs: {v: '2'}}}":                        false,
		"{apiServer: {extraArgs: [{name: v, value: 2}]}}":           false,
		"{apiServer: {extraArgs: [{value: '2'}]}}":                  false,
		"{etcd: {local: {extraVolumes: []}}}":                       false,
		"{certificateValidityPeriod: 365d}":                         false,
		"{encryptionAlgorithm: RSA}":                                false,
	} {
		// kubeadm takes a document that starts with a brace for JSON.
		config, err := yaml.YAMLToJSON(fmt.Appendf(nil,
			"{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, kubernetesVersion: v%s, %s", version, patch[1:]))
		s.check(err)
		s.write("kubeadm.yaml", string(config))
		kubeadm := exec.CommandContext(t.Context(), filepath.Join(s.folder, "kubeadm"), "config", "validate",
			"--config", filepath.Join(s.folder, "kubeadm.yaml"))
		if output, err := kubeadm.CombinedOutput(); (err == nil) != sound {
			t.Errorf("kubeadm on %s: %v: %s", patch, err, output)
		}
		s.write("cluster.yaml", fmt.Sprintf("{apiVersion: slipway/v1, kind: Cluster, name: c, adopt: true,\n"+
			"hosts: [{name: a, address: 192.0.2.5, role: control-plane}], kubernetes: {version: %s, patches: {kubeadm: %s}}}", version, patch))
		if output, err := s.command("validate").CombinedOutput(); (err == nil) != sound {
			t.Errorf("slipway on %s: %v: %s", patch, err, output)
		}
	}
}
