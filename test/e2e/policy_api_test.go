//go:build e2e && linux

package e2e

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/addon/flannel"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model/modeltest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// plainAPI is the kit's API server on loopback.
func (s site) plainAPI() client.Client {
	kit, err := artifact.OpenBundle(bundle)
	s.check(err)
	defer kit.Close()
	picker := &artifact.Picker{Source: &kit.Source}
	for _, image := range picker.Images(platform, artifact.Only(spec.ComponentEtcd),
		artifact.ImageName{Component: spec.ComponentKubernetes, Name: "kube-apiserver"}) {
		s.writeProgram(image.Name, s.programIn(&kit.Source, image, image.Name))
	}
	server := &envtest.Environment{BinaryAssetsDirectory: s.folder, ControlPlaneStartTimeout: 2 * time.Minute, UseExistingCluster: new(false)}
	server.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "192.0.2.1").Set("endpoint-reconciler-type", "none")
	kube.LogTo(slog.New(slog.DiscardHandler))
	config, err := server.Start()
	s.Cleanup(func() { _ = server.Stop() }) // it then kills them
	s.check(err)
	api, err := client.New(config, client.Options{})
	s.check(err)
	return api
}

func TestNoPolicySelectsAWindowsPodOnFlannel(t *testing.T) {
	s := newSite(t, "")
	api := s.plainAPI()
	_, cluster := modeltest.New(t, "  - {name: win, address: 10.0.0.31, role: worker, os: windows}\n")
	network, err := flannel.Network.Build(cluster, new(artifact.Picker))
	s.check(err)
	guards, _ := addon.Split(network.Stages[0].Items, "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
	for _, item := range guards {
		s.check(api.Create(s.Context(), item))
	}
	create := func(text string, options ...client.CreateOption) error {
		var object unstructured.Unstructured
		s.check(yaml.Unmarshal([]byte(text), &object))
		return api.Create(s.Context(), &object, options...)
	}
	pod := func(namespace, labels, system string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {generateName: p, namespace: %s, labels: {%s}}, "+
			"spec: {%s containers: [{name: c, image: i}]}}", namespace, labels, system)
	}
	policy := func(namespace, selector string) string {
		return fmt.Sprintf("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {generateName: p, namespace: %s}, spec: {podSelector: {%s}}}",
			namespace, selector)
	}
	// The API server learns of new objects a moment after it has stored them.
	expect := func(text string, refused bool) {
		s.Helper()
		s.eventually(time.Minute, func() error {
			err := create(text, client.DryRunAll)
			if refused && strings.Contains(fmt.Sprint(err), "would select a Windows pod") || !refused && err == nil {
				return nil
			}
			return fmt.Errorf("%s: refusal expected: %t; got: %s", text, refused, fmt.Sprint(err))
		})
	}
	const windows = "nodeSelector: {kubernetes.io/os: windows},"

	s.check(create(pod("default", "app: iis", windows)))
	s.check(create(pod("default", "app: web", "")))
	expect(policy("default", ""), true)
	for selector, refused := range map[string]bool{
		"matchLabels: {app: iis}": true, "matchLabels: {app: web}": false, "matchLabels: {app: iis, tier: a}": false,
		"matchExpressions: [{key: app, operator: In, values: [iis]}]":    true,
		"matchExpressions: [{key: app, operator: In, values: [web]}]":    false,
		"matchExpressions: [{key: app, operator: NotIn, values: [iis]}]": false,
		"matchExpressions: [{key: tier, operator: NotIn, values: [a]}]":  true,
		"matchExpressions: [{key: app, operator: Exists}]":               true,
		"matchExpressions: [{key: tier, operator: Exists}]":              false,
		"matchExpressions: [{key: app, operator: DoesNotExist}]":         false,
		"matchExpressions: [{key: tier, operator: DoesNotExist}]":        true,
	} {
		expect(policy("default", selector), refused)
	}

	s.check(create(policy("kube-public", "")))
	expect(pod("kube-public", "", windows), true)
	expect(pod("kube-public", "app: iis", "os: {name: windows},"), true)
	expect(pod("kube-public", "", ""), false)
	expect(pod("kube-system", "", windows), false)
}
