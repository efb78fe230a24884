package validate

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/slipway-k8s/slipway/internal/rules"
)

var today = time.Date(2026, time.September, 1, 0, 0, 0, 0, time.UTC)

func run(t *testing.T, files []txtar.File) Result {
	t.Helper()
	folder := t.TempDir()
	for _, file := range files {
		path := filepath.Join(folder, file.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, file.Data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	result, err := File(filepath.Join(folder, "cluster.yaml"), today)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// Each case starts with every finding it must give, in order: "severity rule file:line text in message or fix".
func TestCases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			findings := run(t, archive.Files).Findings
			expected := slices.Collect(strings.Lines(string(archive.Comment)))
			if len(findings) != len(expected) {
				t.Fatalf("want %d findings, got %d: %+v", len(expected), len(findings), findings)
			}
			for i, finding := range findings {
				head := fmt.Sprintf("%s %s %s:%d ", finding.Severity, finding.Rule, filepath.Base(finding.File), finding.Line)
				text, ok := strings.CutPrefix(strings.TrimSpace(expected[i]), head)
				if said := finding.Message + " " + finding.Fix; !ok || !strings.Contains(said, text) || strings.Contains(said, "MARKED") {
					t.Errorf("want %sgot  %s%s", expected[i], head, said)
				}
			}
		})
	}
}

// Whatever collides, following the suggestions must end in a valid file.
func TestSuggestionsAreFree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	suggestion := regexp.MustCompile(`such as ([\d./-]+\d)`)
	followed := 0
	for range 200 {
		lan := []string{"192.168.7", "10.244.3", "10.96.0", "10.245.0"}[random.IntN(4)]
		host, first := 2+random.IntN(250), 2+random.IntN(200)
		values := map[string]string{
			"controlPlane.endpoint":              fmt.Sprintf("%s.%d", lan, 2+random.IntN(250)),
			"network.podCIDR":                    []string{"192.168.0.0/16", "10.244.0.0/16", "10.96.0.0/16"}[random.IntN(3)],
			"network.serviceCIDR":                "10.96.0.0/12",
			"loadBalancer.pools[0].addresses[0]": fmt.Sprintf("%s.%d-%s.%d", lan, first, lan, first+random.IntN(50)),
		}
		for round := 0; ; round++ {
			text := fmt.Sprintf(`{apiVersion: slipway/v1, kind: Cluster, name: c, hosts: [{name: a, address: %s.%d, role: control-plane}],
controlPlane: {endpoint: %s}, network: {podCIDR: %s, serviceCIDR: %s}, loadBalancer: {pools: [{name: p, addresses: [%s]}]}}`, lan, host,
				values["controlPlane.endpoint"], values["network.podCIDR"], values["network.serviceCIDR"], values["loadBalancer.pools[0].addresses[0]"])
			findings := run(t, []txtar.File{{Name: "cluster.yaml", Data: []byte(text)}}).Findings
			if len(findings) == 0 {
				break
			}
			if round == len(values) {
				t.Fatalf("still %+v in %s", findings, text)
			}
			for _, finding := range findings {
				if match := suggestion.FindStringSubmatch(finding.Fix); match != nil {
					values[finding.Subject] = match[1]
					followed++
					break
				}
			}
		}
	}
	if followed < 100 {
		t.Errorf("only %d suggestions were tried", followed)
	}
}

func TestSecretsOfManifests(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/clear.txtar")
	if err != nil {
		t.Fatal(err)
	}
	secrets := run(t, archive.Files).Secrets()
	for _, want := range []string{"MARKED-literal", "MARKED-env", "MARKED-string"} {
		if !slices.Contains(secrets, want) {
			t.Errorf("%s is not among %q", want, secrets)
		}
	}
}

func TestExamples(t *testing.T) {
	paths, _ := filepath.Glob("../../examples/stacks/*.yaml")
	for _, path := range append(paths, "../../examples/demo/cluster.yaml") {
		result, err := File(path, today)
		findings := slices.DeleteFunc(result.Findings, func(f rules.Finding) bool { return f.Rule == "ingress-retired" })
		if err != nil || len(findings) > 0 || len(paths) == 0 {
			t.Errorf("%s: %v %+v", path, err, findings)
		}
	}
}
