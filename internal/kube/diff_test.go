package kube

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func parseItem(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	item := new(unstructured.Unstructured)
	if err := yaml.Unmarshal([]byte(text), item); err != nil {
		t.Fatal(err)
	}
	return item
}

func TestDiffShowsNamesAndHidesFreeText(t *testing.T) {
	const pod = `{containers: [{name: shown, image: shown, command: [hidden], args: [hidden], env: [{name: shown, value: hidden}],
		resources: {limits: {memory: shown}},
		livenessProbe: {exec: {command: [hidden]}, httpGet: {path: hidden, httpHeaders: [{name: shown, value: hidden}]}}}],
		volumes: [{csi: {volumeAttributes: {a: hidden}}, flexVolume: {options: {a: hidden}}, gitRepo: {repository: hidden}, secret: {secretName: shown}}]}`
	for kind, fields := range map[string]string{
		"networking.k8s.io/v1, kind: Ingress":   "metadata: {labels: {a: shown}, annotations: {a.io/host: hidden}}, spec: {rules: [{host: shown}]}",
		"apps/v1, kind: Deployment":             "spec: {template: {metadata: {annotations: {a: hidden}}, spec: " + pod + "}}",
		"v1, kind: ConfigMap":                   "data: {host: hidden}, binaryData: {a: hidden}",
		"v1, kind: Secret":                      "type: shown, data: {image: hidden}, stringData: {a: hidden}",
		"v1, kind: PersistentVolume":            "spec: {storageClassName: shown, mountOptions: [hidden]}",
		"storage.k8s.io/v1, kind: StorageClass": "provisioner: shown, parameters: {a: hidden}, mountOptions: [hidden]",
		"admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration": "webhooks: [{name: shown, clientConfig: {url: hidden}}]",

		"gateway.networking.k8s.io/v1, kind: HTTPRoute": "spec: {hostnames: [shown], parentRefs: [{name: shown}], headers: [{value: hidden}]}",
		"example.test/v1, kind: Database":               "spec: {image: shown, dsn: hidden, users: [{name: hidden, pw: hidden}]}",
	} {
		start := "{apiVersion: " + kind
		got := diff(parseItem(t, start+"}"), parseItem(t, start+", "+fields+"}"), true)
		if strings.Contains(got, "hidden") || strings.Count(got, `"shown"`) != strings.Count(fields, "shown") {
			t.Errorf("the diff of %s is:\n%s", kind, got)
		}
	}
}

func TestDiffHidesWhatMayBeSecret(t *testing.T) {
	const live = `{kind: Pod, metadata: {resourceVersion: "1"}, status: {phase: A}, spec: {priority: 1, containers: [{image: "a:1", args: [old]}]}}`
	const wanted = `{kind: Pod, metadata: {resourceVersion: "2"}, spec: {priority: 2, containers: [{image: "a:2", args: [new]}]}}`
	const rest = "-spec.containers[0].image: \"a:1\"\n+spec.containers[0].image: \"a:2\"\n-spec.priority: 1\n+spec.priority: 2\n"
	for _, c := range []struct {
		live, wanted string
		private      bool
		want         string
	}{
		{live, wanted, false, "-spec.containers[0].args[0]: \"old\"\n+spec.containers[0].args[0]: \"new\"\n" + rest},
		{live, wanted, true, "-spec.containers[0].args[0]: (not shown)\n+spec.containers[0].args[0]: (not shown)\n" + rest},
		{`{kind: Secret, data: {a: b}}`, `{kind: Secret, data: {a: b, c: d}}`, false, "+data.c: (not shown)\n"},
		{live, live, true, ""},
	} {
		if got := diff(parseItem(t, c.live), parseItem(t, c.wanted), c.private); got != c.want {
			t.Errorf("got:\n%swant:\n%s", got, c.want)
		}
	}
}
