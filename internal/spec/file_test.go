package spec

import (
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/encoding/unicode"
	kubeyaml "sigs.k8s.io/yaml"
)

const header = "apiVersion: slipway/v1\nkind: Cluster\nname: home\n"

const oneHost = header + "hosts: [{name: a, address: 10.0.0.5, role: control-plane}]\n"

func parseClean(t *testing.T, text string) Cluster {
	t.Helper()
	file := Parse("cluster.yaml", []byte(text))
	if len(file.Problems) > 0 {
		t.Fatalf("problems: %+v", file.Problems)
	}
	return file.Cluster
}

func readFull(t *testing.T) string {
	t.Helper()
	content, err := os.ReadFile("testdata/full.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestDefaults(t *testing.T) {
	single := parseClean(t, oneHost)
	if got := fmt.Sprint(single.ControlPlane.Endpoint, " ", single.ControlPlane.VIP, " ", single.Ingress.Controller); got != "10.0.0.5:6443 none none" {
		t.Errorf("one host: %s", got)
	}
	full := parseClean(t, readFull(t))
	if got := fmt.Sprint(full.ControlPlane.VIP, " ", full.ControlPlane.VIPAddress, " ", full.Ingress.Controller, " ",
		full.Network.Flannel); got != "keepalived 192.168.64.10 traefik {vxlan 4096 4789}" {
		t.Errorf("full file: %s", got)
	}
	if got := full.Hosts[4].SSH; got.User != "Administrator" || got.Port != 2222 {
		t.Errorf("a host's ssh does not merge with the file's: %+v", got)
	}
	named := parseClean(t, oneHost+"controlPlane: {endpoint: 'API.example.com:443'}\n")
	if got := fmt.Sprint(named.ControlPlane.Endpoint, " ", named.ControlPlane.VIP); got != "api.example.com:443 none" {
		t.Errorf("named endpoint: %s", got)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := readFull(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":             "\ufeff" + clean,
		"UTF-16":          utf16,
		"trailing spaces": strings.ReplaceAll(clean, "\n", "  \n"),
		"markers":         "---\n" + clean + "---\n",
		"letter case": strings.NewReplacer("role: worker", "Role: Worker", "name: cp1", "name: CP1", "podCIDR", "podCidr",
			"1.34.3", "V1.34.3").Replace(clean),
		"inner spaces": strings.NewReplacer("180-192", "180 - 192", "address: 192.168.64.11", `address: " 192.168.64.11 "`).Replace(clean),
	} {
		if got, want := parseClean(t, text), parseClean(t, clean); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, want)
		}
	}
}

func TestAnchorsAndMerges(t *testing.T) {
	cluster := parseClean(t, header+`hosts:
  - &first {name: a, address: 10.0.0.5, role: control-plane, labels: {rack: "1"}}
  - {<<: *first, name: b, address: 10.0.0.6}
`)
	if got := cluster.Hosts[1]; got.Name != "b" || got.Role != RoleControlPlane || got.Labels["rack"] != "1" {
		t.Errorf("merged host: %+v", got)
	}
}

func TestProblemsNameSubjectAndLine(t *testing.T) {
	for _, c := range []struct {
		text, subject string
		line          int
		says          string
	}{
		{oneHost + "netwok: {}\n", "netwok", 5, `nearest is "network"`},
		{header + "hosts:\n  - name: a\n    addess: 10.0.0.5\n    role: worker\n", "hosts[0].addess", 6, `"address"`},
		{header + "hosts:\n  - name: a\n    address: 10.0.0.5/24\n    role: worker\n", "hosts[0].address", 6, "no mask"},
		{header + "hosts: [{name: a, address: 'fd00::1', role: worker}]\n", "hosts[0].address", 4, "IPv6"},
		{header + "hosts: [{name: a, address: 10.0.0.5, role: master}]\n", "hosts[0].role", 4, "control-plane, worker"},
		{header + "hosts: [{name: a, address: 10.0.0.5}]\n", "hosts[0].role", 4, "has no role"},
		{header + "hosts: [{name: 'a$(reboot)', address: 10.0.0.5, role: worker}]\n", "hosts[0].name", 4, "DNS name"},
		{header + "hosts: [{name: a, address: 10.0.0.5, role: worker, labels: {x: \"it's\"}}]\n", "hosts[0].labels.x", 4, "63 letters"},
		{header + "hosts: [{name: a, address: 10.0.0.5, role: worker, taints: ['a=b']}]\n", "hosts[0].taints[0]", 4, "NoSchedule"},
		{oneHost + "ssh: {user: '-oProxyCommand=x'}\n", "ssh.user", 5, "login name"},
		{oneHost + "ssh: {port: 70000}\n", "ssh.port", 5, "65535"},
		{oneHost + "name: again\n", "name", 5, "first on line 3"},
		{oneHost + "kubernetes: {version: 1}\n", "kubernetes.version", 5, "or a minor release"},
		{oneHost + "network: {podCIDR: 10.244.1.0/16}\n", "network.podCIDR", 5, "10.244.0.0/16"},
		{oneHost + "controlPlane: {endpoint: 10.0.0.300}\n", "controlPlane.endpoint", 5, "IPv4 address"},
		{oneHost + "manifests: apps/\n", "manifests", 5, "takes a list"},
		{oneHost + "versions: {containrd: 2.0.0}\n", "versions.containrd", 5, "containerd"},
		{oneHost + "---\n" + oneHost, "", 5, "second YAML document"},
		{header + "hosts:\n\t- a\n", "", 5, "not valid YAML"},
		{strings.Replace(oneHost, "apiVersion: ", "apiVersion:\u00a0", 1), "", 2, "Line 1 has a no-break space"},
		{"```yaml\n" + oneHost + "```\n", "", 0, "Markdown fence (```) on line 1"},
		{"", "", 1, "does not describe"},
	} {
		problems := Parse("cluster.yaml", []byte(c.text)).Problems
		if len(problems) != 1 || problems[0].Subject != c.subject || problems[0].Line != c.line ||
			!strings.Contains(problems[0].Message+problems[0].Fix, c.says) {
			t.Errorf("want one problem at %s line %d saying %q, got %+v", c.subject, c.line, c.says, problems)
		}
	}
}

func TestLimits(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 60; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for name, text := range map[string]string{
		"size":  oneHost + strings.Repeat("#", MaxFileSize),
		"bomb":  oneHost + bomb,
		"cycle": oneHost + "ssh: &loop {<<: *loop}\n",
		"hosts": header + "hosts:\n" + strings.Repeat("  - {name: a, address: 10.0.0.5, role: worker}\n", MaxHosts+1),
	} {
		file := Parse("cluster.yaml", []byte(text))
		if !file.Unreadable || len(file.Problems) != 1 || !strings.Contains(file.Problems[0].Message, "limit") {
			t.Errorf("%s: %+v", name, file.Problems)
		}
	}
}

func TestSecrets(t *testing.T) {
	cluster := parseClean(t, readFull(t))
	for _, secret := range []string{"p@ss-word", "client-secret-value", "k3s-token-value"} {
		if !slices.Contains(cluster.Secrets(), secret) {
			t.Errorf("%q is not among %q", secret, cluster.Secrets())
		}
	}
	broken := Parse("cluster.yaml", []byte(oneHost+"proxy: {http: 'http://me:hunter 2/x@proxy'}\n"))
	if got := fmt.Sprint(broken.Problems); len(broken.Problems) != 1 || strings.Contains(got, "hunter") {
		t.Errorf("a refused URL must be reported without its password: %s", got)
	}
}

func TestRangeOf(t *testing.T) {
	if got := RangeOf(netip.MustParsePrefix("10.96.0.0/12")); got.String() != "10.96.0.0-10.111.255.255" || got.Size() != 1<<20 {
		t.Errorf("got %s of size %d", got, got.Size())
	}
}

func TestSchema(t *testing.T) {
	text, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	if published, _ := os.ReadFile("../../docs/cluster.schema.json"); !bytes.Equal(published, text) {
		t.Error("the published schema is stale; run: go run ./cmd/slipway schema > docs/cluster.schema.json")
	}
	schema, err := jsonschema.NewCompiler().Compile("../../docs/cluster.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	for text, valid := range map[string]bool{
		readFull(t): true, oneHost: true, header: false, oneHost + "extra: 1\n": false, oneHost + "network: {cni: weave}\n": false,
	} {
		asJSON, err := kubeyaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		if err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(instance); (err == nil) != valid {
			t.Errorf("valid should be %v, got %v for:\n%s", valid, err, text)
		}
	}
}
