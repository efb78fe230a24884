package validate

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

const oneHost = "apiVersion: slipway/v1\nkind: Cluster\nname: shop\nhosts: [{name: a, address: 192.0.2.5, role: control-plane}]\n"

// aliases is a mapping on one line that grows ninefold with each level.
func aliases(levels int) string {
	text := "{a0: &a0 [x]"
	for i := 1; i <= levels; i++ {
		text += fmt.Sprintf(", a%d: &a%d [%s]", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return text + "}"
}

func TestWhatWouldExhaustMemoryIsRefused(t *testing.T) {
	const repeated, nested = "the aliases are past the limit", "nested deeper than the limit of 100"
	thing := func(spec string) string {
		return "{apiVersion: example.test/v1, kind: Thing, metadata: {name: a}, spec: " + spec + "}\n"
	}
	bomb, deep := thing(aliases(12)), strings.Repeat("{a: ", 9000)+"1"+strings.Repeat("}", 9000)
	const apps, chart = oneHost + "manifests: [apps]\n",
		oneHost + "charts: [{name: c, chart: c}]\n-- c/Chart.yaml --\n{apiVersion: v2, name: c, version: 1.0.0}\n"
	const remote = oneHost + "charts: [{name: c, chart: 'oci://example.test/c', version: 1.0.0, "
	kustomization := func(more string) string {
		return apps + "-- apps/thing.yaml --\n" + thing("{}") + "-- apps/kustomization.yaml --\nresources: [thing.yaml]\n" + more
	}
	bases := apps + "-- apps/kustomization.yaml --\nresources: [../0]\n-- 12/kustomization.yaml --\nnamePrefix: x\n"
	for level := range 12 {
		bases += fmt.Sprintf("-- %d/kustomization.yaml --\nresources: [%s]\n", level, strings.Repeat(fmt.Sprintf("../%d, ", level+1), 9))
	}
	for name, c := range map[string]struct{ files, want string }{
		"a deep patch":       {oneHost + "kubernetes: {patches: {kubelet: " + deep + "}}\n", "cluster.yaml:5: The YAML is " + nested},
		"a huge exponent":    {oneHost + "kubernetes: {patches: {kubelet: {kubeReserved: {cpu: '1e-999999999'}}}}\n", "cpu cannot be"},
		"deep values":        {remote + "values: " + deep + "}]\n", nested},
		"a deep values file": {remote + "valuesFiles: [v.yaml]}]\n-- v.yaml --\n" + deep, `"v.yaml", line 1: The YAML is ` + nested},
		"text in a values file": {remote + "valuesFiles: [v.yaml]}]\n-- v.yaml --\na: &a " +
			strings.Repeat("x", 500_000) + "\nb: [" + strings.Repeat("*a, ", 900) + "]", repeated},
		"a chart's own values": {chart + "-- c/values.yaml --\n" + deep, "values.yaml:1: The YAML is " + nested},
		"a deep manifest":      {apps + "-- apps/a.yaml --\n" + thing(deep), "a.yaml:1: The YAML is " + nested},
		"many small documents": {apps + "-- apps/a.yaml --\n" + strings.Repeat("---\n"+thing(aliases(3)), 1000), repeated},
		"a resource":           {apps + "-- apps/kustomization.yaml --\nresources: [a.yaml]\n-- apps/a.yaml --\n" + bomb, "a.yaml:1: Written out, " + repeated},
		"a patch file":         {kustomization("patches: [{path: p.txt}]\n-- apps/p.txt --\n" + bomb), "p.txt:1: Written out, " + repeated},
		"an inline patch":      {kustomization("patches:\n- patch: |\n    " + bomb), "kustomization.yaml:3: Written out, " + repeated},
		"an inline transformer": {kustomization("transformers:\n- |\n  apiVersion: builtin\n  kind: PatchTransformer\n" +
			"  metadata: {name: p}\n  patch: |\n    " + bomb), repeated},
		"an alias in itself": {kustomization("patches: [{path: p.txt}]\n-- apps/p.txt --\n" + thing("&a [*a]")), nested},
		"bases of bases":     {bases, "more often than the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			var said string
			for _, finding := range run(t, txtar.Parse([]byte("-- cluster.yaml --\n"+c.files)).Files).Findings {
				said += fmt.Sprintf("%s:%d: %s\n", finding.File, finding.Line, finding.Message)
			}
			if !strings.Contains(said, c.want) {
				t.Errorf("want %q, got %.500q", c.want, said)
			}
		})
	}
	sound := kustomization("patches:\n- patch: |\n    " + thing(aliases(2)))
	if result := run(t, txtar.Parse([]byte("-- cluster.yaml --\n"+sound)).Files); len(result.Findings) > 0 {
		t.Errorf("a few aliases gave %+v", result.Findings)
	}
}
