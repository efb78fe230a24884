package kube

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestDiffHidesWhatMayBeSecret(t *testing.T) {
	parse := func(text string) *unstructured.Unstructured {
		item := new(unstructured.Unstructured)
		if err := yaml.Unmarshal([]byte(text), item); err != nil {
			t.Fatal(err)
		}
		return item
	}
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
		if got := diff(parse(c.live), parse(c.wanted), c.private); got != c.want {
			t.Errorf("got:\n%swant:\n%s", got, c.want)
		}
	}
}
